// SPDX-License-Identifier: MIT
/* METHOD arguments: `com.shop.Cart.total` with `*` as wildcard, and the forms that people paste. */
#pragma once

#include "base/error.h"

typedef struct patterns Patterns;

/* Parses a NULL-terminated list. An empty list matches every method. NULL on a usage error. */
struct patterns *patterns_parse(char *const *texts, GError **error);
void patterns_free(struct patterns *patterns);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Patterns, patterns_free)

/* Whether any pattern matches `name` (`java.util.HashMap.get`). `signature` is the JVM's descriptor
 * (`(Ljava/lang/Object;)V`), which counts only for a pattern that has a signature; it may be NULL.
 * Remembers which patterns have matched, and the nearest names for those that have not, so it is
 * for one thread. */
bool patterns_match(struct patterns *patterns, const char *name, const char *signature);

/* Fails, offering the nearest names, if a pattern matched none of the names it was shown. `what`
 * says what those were, as in "no `compiled method` matches". */
bool patterns_check(const struct patterns *patterns, const char *what, GError **error);
