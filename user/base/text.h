// SPDX-License-Identifier: MIT
/* Text from a target or a user. A string that is returned is new, and to be freed with g_free,
 * unless its function says otherwise. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Valid UTF-8 from Java's modified UTF-8. NULs and malformed parts become U+FFFD. */
char *text_from_java(const void *bytes, size_t length);

/* Safe for one line of a terminal or a log: control characters are written as \n or \u001b. */
char *text_printable(const char *text);

/* The process's one copy of that text, to be given back with text_release. For any thread. */
char *text_intern(const char *text);
void text_release(void *interned);

/* Whether it starts with one of a list that ends in NULL. The list may be NULL. */
bool text_has_prefix(const char *text, const char *const *prefixes);

/* "" or "s", to follow a count. Not to be freed. */
static inline const char *text_plural(size_t count)
{
    return count == 1 ? "" : "s";
}
