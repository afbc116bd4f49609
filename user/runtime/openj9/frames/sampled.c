// SPDX-License-Identifier: MIT
#include "runtime/openj9/frames/sampled.h"

#include "runtime/openj9/vm/threads.h"

enum {
    SAVED_REGISTERS = 2 * SLOT, /* above the stack pointer with which the VM's code is called */
};

enum {
    COPY_REGISTERS,
    COPY_ENTRY,
    COPY_J2I,
    COPY_SCRATCH
};

static const nanos search_pause = 10 * MILLISECOND;

GArray *j9_sampled_thread_ids(struct walker *walker)
{
    GArray *ids = g_array_new(FALSE, FALSE, sizeof(pid_t));
    g_autoptr(GArray) threads = j9_threads(walker->vm, walker->locations.options.memory);
    g_hash_table_remove_all(walker->threads);
    for (guint i = 0; i < threads->len; i++) {
        const struct j9_thread *thread = &g_array_index(threads, struct j9_thread, i);
        g_array_append_val(ids, thread->inner_tid);
        g_hash_table_insert(walker->threads, GINT_TO_POINTER(thread->inner_tid),
                            GSIZE_TO_POINTER(thread->address));
    }
    walker->searched = clock_now();
    return ids;
}

static taddr known_thread(const struct walker *walker, pid_t id)
{
    taddr thread = GPOINTER_TO_SIZE(g_hash_table_lookup(walker->threads, GINT_TO_POINTER(id)));
    return thread && j9_thread_id(walker->vm, walker->locations.options.memory, thread) == id
               ? thread
               : 0;
}

static struct thread_description describe(const struct j9_layout *layout, taddr thread)
{
    uint32_t registers_size = layout->thread.literals + SLOT - layout->thread.arguments;
    uint32_t entry_size = layout->entry.i2j + sizeof(struct j9_registers);
    uint32_t scratch_size = layout->thread.exit_to + SLOT - layout->thread.exit_helper;
    return (struct thread_description){
        .side = {.start = thread + layout->thread.stack,
                 .end_offset = layout->stack.end,
                 .tops = {thread + layout->thread.sp, thread + layout->thread.arguments}},
        .ranges = {[COPY_REGISTERS] = {thread + layout->thread.arguments, registers_size},
                   [COPY_ENTRY] = {thread + layout->thread.entry, entry_size, .hops = 1},
                   [COPY_J2I] = {thread + layout->thread.j2i, SLOT},
                   [COPY_SCRATCH] = {thread + layout->thread.exit_helper, scratch_size}},
    };
}

void j9_sampled_thread(struct walker *walker, const struct thread_query *query,
                       struct vm_thread *thread)
{
    taddr address = known_thread(walker, query->inner_tid);
    nanos pause = search_pause * (1 + g_hash_table_size(walker->threads) / 50);
    if (!address && clock_now() - walker->searched > pause) {
        g_array_unref(j9_sampled_thread_ids(walker));
        address = known_thread(walker, query->inner_tid);
    }
    if (address) {
        thread->name = j9_thread_name(walker->vm, walker->locations.options.memory, address);
        thread->described = true;
        thread->description = describe(&walker->vm->layout, address);
    }
    const char *name = thread->name ?: query->kernel_name;
    if (j9_is_compiler(name))
        thread->kind = THREAD_COMPILER;
    else if (g_str_has_prefix(name, "GC Worker") || g_str_has_prefix(name, "Concurrent Mark") ||
             g_str_has_prefix(name, "Dedicated GC"))
        thread->kind = THREAD_GC;
}

static taddr copied(const struct sample_copy *copy, uint64_t offset)
{
    taddr word = 0;
    if (copy->size <= sizeof copy->bytes && offset + sizeof word <= copy->size)
        memcpy(&word, copy->bytes + offset, sizeof word);
    return word;
}

void j9_sampled_side_stack(struct walker *walker, const struct stack_copy *stack)
{
    walker->sample.java = *stack;
}

void j9_sampled_thread_state(struct walker *walker, struct stack_copy *stack,
                             const struct sample_copy *copies, struct thread_state *state)
{
    const struct j9_layout *layout = &walker->vm->layout;
    const struct sample_copy *registers = &copies[COPY_REGISTERS], *entry = &copies[COPY_ENTRY];
    uint32_t first = layout->thread.arguments, i2j = layout->entry.i2j;
    walker->described = true;
    walker->thread = registers->address - first;
    walker->registers =
        (struct j9_registers){copied(registers, layout->thread.sp - first), copied(registers, 0),
                              copied(registers, layout->thread.literals - first),
                              copied(registers, layout->thread.pc - first)};
    walker->sample.entry =
        (struct j9_entry){copied(entry, layout->entry.outer),
                          {copied(entry, i2j) & ~(taddr)3, copied(entry, i2j + SLOT),
                           copied(entry, i2j + 2 * SLOT), copied(entry, i2j + 3 * SLOT)}};
    walker->sample.j2i = copied(&copies[COPY_J2I], 0);
    const struct sample_copy *scratch = &copies[COPY_SCRATCH];
    walker->exit.helper = copied(scratch, 0);
    walker->exit.to = copied(scratch, layout->thread.exit_to - layout->thread.exit_helper);
    walker->return_address =
        copied(scratch, layout->thread.return_address - layout->thread.exit_helper);

    /* Whatever leaves the Java stack calls native code with the same native stack pointer. */
    struct stack_copy native = *stack;
    uint64_t sp = copied(entry, layout->entry.saved_registers) - SAVED_REGISTERS, pc;
    walker->native_sp = sp;
    state->has_anchor =
        stack_word(&native, sp - SLOT, &pc) && j9_walker_owner(walker, pc) != OWNER_NATIVE;
    if (state->has_anchor)
        cursor_place(&state->anchor, pc, sp, 0);
}
