// SPDX-License-Identifier: MIT
/* The fields that lead to bodies and their names. Other modules list their own. */
#pragma once

#include "runtime/hotspot/vm/tables.h"

/* JDK 26 gave a body one handler for deoptimisation in place of two, and dropped locking on the
 * stack. The tables show the latter only by what they lack, so this name stands for both. */
#define ONE_DEOPT_HANDLER "nmethod::_deopt_handler_entry_offset"

struct layout {
    struct field heap, heaps, array_length, array_data;
    struct field heap_memory, heap_segment_map, heap_segment_shift;
    struct field space_low, space_high, space_limit;
    struct field block_length, block_used;
    struct field blob_name, blob_size, blob_kind, blob_frame_size, blob_frame_complete;
    struct field blob_code_begin, blob_code_offset, blob_code_end, blob_data_offset;
    struct field nmethod_method, nmethod_id, nmethod_tier, nmethod_state, nmethod_entry_bci;
    struct field nmethod_osr_link, klass_osr_bodies;
    struct field method_const, method_code, method_data, method_counters;
    struct field const_pool, const_name, const_signature;
    struct field pool_holder, pool_length, klass_name, symbol_length, symbol_body;
    struct field flags, flag_count, flag_name, flag_address, flag_type;
    struct field release, command, thread_count;

    uint64_t block_header_size, pool_size, flag_size;
    int64_t nmethod_kind;      /* of blob_kind, where that exists */
    int64_t not_entrant_state; /* states from 0 to this one are alive */
};

/* Fails with a clause that names what is missing. */
bool layout_resolve(struct layout *layout, const struct tables *tables, GError **error);
