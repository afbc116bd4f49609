// SPDX-License-Identifier: MIT
/* gzip, for what fits in memory. */
#pragma once

#include <glib.h>
#include <stdint.h>

GBytes *gzip_pack(const void *data, size_t size);

/* NULL if the data is damaged or cut short, or would be larger than `limit`. */
GBytes *gzip_unpack(const void *data, size_t size, size_t limit);
