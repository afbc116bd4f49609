// SPDX-License-Identifier: MIT
/* Small files, such as those in /proc and /sys; and pipes. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* The contents of `path` under the directory `dir` (or AT_FDCWD), NUL-terminated, to be freed with
 * g_free. NULL with errno set on failure, EFBIG if there are more than `limit` bytes. */
char *file_read(int dir, const char *path, size_t limit);

/* The value on the line of `text` that starts with `key`, past any blanks; NULL if there is none.
 */
const char *file_field(const char *text, const char *key);

/* Whether `fd` is a pipe or socket that nobody reads any more, as after `| head`. */
bool file_reader_gone(int fd);
