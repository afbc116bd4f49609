// SPDX-License-Identifier: MIT
/*
 * A file for a result. It is written under no name and then renamed into place, so an existing file
 * is replaced only by a whole one. No link of another user's is followed, and no file changes its
 * owner. Pipes, terminals and /dev/stdout are written directly.
 */
#pragma once

#include <stdio.h>

#include "base/error.h"

typedef struct outfile Outfile;

/* NULL or "-" is standard output. Fails if the file could not be written later. Drops
 * PRIVILEGE_OWNER. */
struct outfile *outfile_open(const char *path, GError **error);

/* Drops what has not been committed, as far as that can be done. */
void outfile_free(struct outfile *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Outfile, outfile_free)

FILE *outfile_stream(const struct outfile *file);
bool outfile_is_stdout(const struct outfile *file);

/* Gives the file its name, with all that was written so far; or fails if any write has. More may be
 * written and committed afterwards. */
bool outfile_commit(struct outfile *file, GError **error);
