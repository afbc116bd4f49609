// SPDX-License-Identifier: MIT
/* What is switched off in a target, for those who only look. It takes no lock. */
#pragma once

#include "patch/journal.h"

/* The target's journal as it is now, empty if it has none. Free it with g_hash_table_unref. */
GHashTable *state_read(const struct runtime *runtime, GError **error);

/* How many of the body's sites are off. `journal` may be NULL. */
unsigned state_sites_off(GHashTable *journal, const struct runtime *runtime,
                         const struct body *body);

/* How many of an entry's sites are off; 0 if its body is gone, all if it cannot be read.
 */
unsigned entry_sites_off(const struct entry *entry, const struct runtime *runtime);
