// SPDX-License-Identifier: MIT
/* gzip, for what fits in memory. */
#pragma once

#include <stdint.h>

#include "base/error.h"

GBytes *gzip_pack(const void *data, size_t size);

/* NULL if the data is damaged or cut short, or would be larger than `limit`. */
GBytes *gzip_unpack(const void *data, size_t size, size_t limit);

/* The same, but it says why, and gives up as soon as the data grows beyond its plausible size. */
GBytes *gzip_unpack_untrusted(const void *data, size_t size, size_t limit, GError **error);
size_t gzip_plausible_size(size_t packed);
