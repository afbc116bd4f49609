// SPDX-License-Identifier: MIT
#include "runtime/hotspot/health/census.h"
#include "runtime/hotspot/vm/codecache.h"
#include "runtime/hotspot/vm/conventions.h"

enum {
    WORD = 8
};

static struct scope interpreted_scope(const struct census_layout *layout, struct memory *memory,
                                      taddr fp)
{
    struct conventions conventions = conventions_of(layout->vm);
    taddr method = memory_pointer(memory, fp + conventions.interpreter_method), start;
    taddr bytecode = memory_pointer(memory, fp + conventions.interpreter_bcp);
    uint32_t size;
    if (!method_bytecodes(&layout->lines, memory, method, &start, &size) ||
        bytecode - start >= size)
        return (struct scope){method, -1};
    return (struct scope){method, (int32_t)(bytecode - start)};
}

static struct scope compiled_scope(const struct census_layout *layout, struct memory *memory,
                                   const struct body *body, taddr pc)
{
    struct scope_table table;
    struct scope scopes[MAX_SCOPES];
    if (scope_table_open(&table, &layout->scopes, memory, body) &&
        scope_table_read(&table, memory, scope_table_find(&table, memory, pc), scopes) > 0)
        return scopes[0];
    return (struct scope){body->method, -1};
}

struct scope census_last_scope(const struct census_layout *layout, struct memory *memory,
                               taddr thread)
{
    const struct hotspot *vm = layout->vm;
    taddr anchor = thread + layout->threads->anchor.offset;
    taddr sp = field_pointer(memory, anchor, layout->last_sp);
    taddr pc = field_pointer(memory, anchor, layout->last_pc)
                   ?: memory_pointer(memory, sp + RETURN_FROM_SP);
    struct body body;
    if (hotspot_body_at(&vm->runtime, memory, pc, &body))
        return compiled_scope(layout, memory, &body, pc);

    taddr blob = codecache_blob_at(vm, memory, pc);
    g_autofree char *name = blob ? blob_name(vm, memory, blob) : NULL;
    if (!name)
        return (struct scope){0};
    taddr fp = HAS_BACK_CHAIN ? memory_pointer(memory, sp)
                              : field_pointer(memory, anchor, layout->last_fp);
    if (g_str_equal(name, "Interpreter"))
        return interpreted_scope(layout, memory, fp);

    /* Compiled code calls the VM through a stub. */
    uint64_t size = (uint64_t)field_int(memory, blob, vm->layout.blob_frame_size) * WORD;
    pc = without_signature(memory_pointer(memory, frame_link(sp, size, fp) + RETURN_ADDRESS));
    return hotspot_body_at(&vm->runtime, memory, pc, &body)
               ? compiled_scope(layout, memory, &body, pc)
               : (struct scope){0};
}
