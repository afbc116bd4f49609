// SPDX-License-Identifier: MIT
/* The parts of hotspot_inspect_ops. */
#pragma once

#include "runtime/hotspot/vm/methoddata.h"
#include "runtime/inspect.h"

/* Each adds to the profile what it finds in the copy. False if a record contradicts its bytecode.
 */
bool points_decode(const struct hotspot *vm, struct memory *memory, const struct method_data *data,
                   struct method_profile *profile);
void traps_decode(const struct hotspot *vm, struct memory *memory, const struct method_data *data,
                  struct method_profile *profile);

struct callee_layout {
    struct field tags, cache, entries, pool_index;
    uint64_t first_tag, first_entry, entry_size;
};
struct callee_layout callee_layout_of(const struct hotspot *vm);

/* "equals", or NULL. `cache_index` is the operand of a call in `method`. Free it with g_free. */
char *callee_name(const struct hotspot *vm, const struct callee_layout *layout,
                  struct memory *memory, taddr method, uint16_t cache_index);
