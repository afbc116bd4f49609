// SPDX-License-Identifier: MIT
/* Reads a saved profile in any format, which its content tells. The content is untrusted: work and
 * memory are bounded by its size. read.c says what each format keeps. */
#pragma once

#include "formats/read/options.h"

/* A finished profile, or NULL. An error goes on from the file's name: "it is cut short". */
struct profile *profile_read(const void *bytes, size_t size, const struct read_options *options,
                             GError **error);

/* The same for a file, or "-" for standard input. An error names it. */
struct profile *profile_load(const char *path, const struct read_options *options, GError **error);
