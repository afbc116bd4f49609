// SPDX-License-Identifier: MIT
/*
 * A body's debug information: which methods, inlined ones included, a pc stands for. The VM keeps a
 * record (PcDesc) for the end of each call and safepoint, in address order.
 */
#pragma once

#include "runtime/hotspot/hotspot.h"

enum {
    MAX_SCOPES = 256 /* at one pc */
};

struct scope {
    taddr method;
    int32_t bci; /* -1 at the method's entry */
};

struct scope_layout {
    struct field pcs_offset, dependencies_offset, data_offset, data_begin, metadata_offset;
    struct field immutable_data, immutable_size, mutable_data, mutable_size, relocation_size;
    struct field blob_size, blob_data_offset, record_pc, record_scope;
    uint64_t record_size;
    bool avoids_zero;
};

/* Where one body keeps its debug information. */
struct scope_table {
    const struct scope_layout *layout;
    taddr code, records, data, data_end, metadata, metadata_end;
    uint32_t count; /* of records */
};

/* Fails with a clause that names what is missing. */
bool scope_layout_resolve(struct scope_layout *layout, const struct tables *tables, GError **error);

/* False if the body is torn. A native method's wrapper has no records. */
bool scope_table_open(struct scope_table *table, const struct scope_layout *layout,
                      struct memory *memory, const struct body *body);

/* The index of the first record at or after `pc`; table->count if there is none. For a return
 * address that record is exact. For an instruction that is running, pass its address plus one. */
uint32_t scope_table_find(const struct scope_table *table, struct memory *memory, taddr pc);

/* The address that a record describes. */
taddr scope_table_pc(const struct scope_table *table, struct memory *memory, uint32_t index);

/* Fills `scopes` for a record, innermost first, and returns their number. That is 0 for a record
 * without scopes, such as the first and the last, and for a torn one. Give it a cache. */
size_t scope_table_read(const struct scope_table *table, struct memory *memory, uint32_t index,
                        struct scope scopes[MAX_SCOPES]);

/* Whether any scope of the record says where its local variables are. */
bool scope_table_has_locals(const struct scope_table *table, struct memory *memory, uint32_t index);
