// SPDX-License-Identifier: MIT
/* The counters that jstat shows, read from the VM's memory, so that no hsperfdata file is needed.
 */
#pragma once

#include "runtime/hotspot/hotspot.h"

/* Maps the name of each 64-bit counter and string to its address, which never changes. Empty with
 * -XX:-UsePerfData. */
GHashTable *perfdata_index(const struct hotspot *vm, struct memory *memory);

/* 0 if there is no such counter. */
static inline taddr perfdata_find(GHashTable *index, const char *name)
{
    return GPOINTER_TO_SIZE(g_hash_table_lookup(index, name));
}
