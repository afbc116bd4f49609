// SPDX-License-Identifier: MIT
/* Text from a target or a user. Each function returns a new string, to be freed with g_free. */
#pragma once

#include <stddef.h>

/* Valid UTF-8 from Java's modified UTF-8. NULs and malformed parts become U+FFFD. */
char *text_from_java(const void *bytes, size_t length);

/* Safe for one line of a terminal or a log: control characters are written as \n or \u001b. */
char *text_printable(const char *text);

/* "" or "s", to follow a count. Not to be freed. */
static inline const char *text_plural(size_t count)
{
    return count == 1 ? "" : "s";
}
