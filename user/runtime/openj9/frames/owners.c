// SPDX-License-Identifier: MIT
#include "runtime/openj9/frames/owners.h"

#include "isa/frame.h"
#include "runtime/openj9/vm/bodies.h"

enum {
    MAX_LOOP_ENTRY = 1024, /* bytes */
    MAX_KNOWN_PCS = 1 << 16,
};

/* The VM points to a small function, which calls the huge one that runs the bytecodes. */
static taddr find_loop(const struct functions *functions, struct memory *memory, taddr entry)
{
    struct function largest = functions_find(functions, memory, entry);
    g_autoptr(GArray) callees = frame_callees(memory, entry, MIN(largest.size, MAX_LOOP_ENTRY));
    for (guint i = 0; i < callees->len; i++) {
        struct function callee =
            functions_find(functions, memory, g_array_index(callees, taddr, i));
        if (callee.size > largest.size)
            largest = callee;
    }
    return largest.start;
}

bool j9_owners_init(struct j9_owners *owners, const struct openj9 *vm, struct memory *memory)
{
    *owners = (struct j9_owners){.vm = vm};
    if (!functions_open(&owners->vm_functions, memory, vm->vm_library.start))
        return false;
    functions_open(&owners->jit_functions, memory, vm->jit_library.start);
    owners->code_ranges = j9_code_ranges(vm, memory);
    owners->loop_entry = memory_pointer(memory, vm->vm + vm->layout.vm.interpreter);
    owners->loop = find_loop(&owners->vm_functions, memory, owners->loop_entry);
    owners->known = g_hash_table_new(NULL, NULL);
    return true;
}

void j9_owners_clear(struct j9_owners *owners)
{
    g_hash_table_unref(owners->known);
    g_array_unref(owners->code_ranges);
}

void j9_owners_refresh(struct j9_owners *owners, struct memory *memory)
{
    g_array_unref(owners->code_ranges);
    owners->code_ranges = j9_code_ranges(owners->vm, memory);
}

static enum owner library_owner(const struct j9_owners *owners, struct memory *memory, taddr pc)
{
    if (j9_within(owners->vm->jit_library, pc))
        return functions_find(&owners->jit_functions, memory, pc).start ? OWNER_NATIVE
                                                                        : OWNER_HELPER;
    taddr function = functions_find(&owners->vm_functions, memory, pc).start;
    if (function && function == owners->loop)
        return OWNER_INTERPRETER;
    return !function || function == owners->loop_entry ? OWNER_INTERPRETER_GLUE : OWNER_NATIVE;
}

enum owner j9_owner_of(const struct j9_owners *owners, struct memory *memory, taddr pc)
{
    for (guint i = 0; i < owners->code_ranges->len; i++)
        if (j9_within(g_array_index(owners->code_ranges, struct j9_range, i), pc))
            return OWNER_CODE_CACHE;
    if (!j9_within(owners->vm->vm_library, pc) && !j9_within(owners->vm->jit_library, pc))
        return OWNER_NATIVE;

    enum owner owner = GPOINTER_TO_UINT(g_hash_table_lookup(owners->known, GSIZE_TO_POINTER(pc)));
    if (owner)
        return owner;
    if (g_hash_table_size(owners->known) >= MAX_KNOWN_PCS)
        g_hash_table_remove_all(owners->known);
    /* A call that never returns may be a function's last instruction. */
    owner = MIN(library_owner(owners, memory, pc), library_owner(owners, memory, pc - 1));
    g_hash_table_insert(owners->known, GSIZE_TO_POINTER(pc), GUINT_TO_POINTER(owner));
    return owner;
}
