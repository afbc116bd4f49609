// SPDX-License-Identifier: MIT
#include "runtime/hotspot/health/census.h"

#include "runtime/hotspot/parts.h"

enum {
    ACC_NATIVE = 0x100,
    MAX_LOCATED = 256, /* threads of each kind whose methods are looked up */
};

static const struct wanted_field wanted[] = {
    REQUIRED(census_layout, pending_monitor,
             "JavaThread::_current_pending_monitor|Thread::_current_pending_monitor"),
    REQUIRED(census_layout, access_flags, "Method::_access_flags"),
    REQUIRED(census_layout, last_sp, "JavaFrameAnchor::_last_Java_sp"),
    REQUIRED(census_layout, last_pc, "JavaFrameAnchor::_last_Java_pc"),
};

bool census_check(const struct tables *tables, GError **error)
{
    struct census_layout layout;
    return tables_resolve(tables, wanted, G_N_ELEMENTS(wanted), &layout, error) &&
           anchor_fp_resolve(&layout.last_fp, tables, error) &&
           scope_layout_resolve(&layout.scopes, tables, error);
}

bool census_layout_resolve(struct census_layout *layout, const struct hotspot *vm,
                           const struct thread_layout *threads)
{
    *layout = (struct census_layout){.vm = vm, .threads = threads};
    if (!tables_resolve(vm->tables, wanted, G_N_ELEMENTS(wanted), layout, NULL))
        return false;
    return anchor_fp_resolve(&layout->last_fp, vm->tables, NULL) &&
           scope_layout_resolve(&layout->scopes, vm->tables, NULL) &&
           line_layout_resolve(&layout->lines, vm->tables, NULL);
}

/* Java code sleeps, waits and parks in native methods. The VM's idle threads have no Java frame. */
static bool is_stalled_at(const struct census_layout *layout, struct memory *memory, taddr method)
{
    return method && !(field_u16(memory, method, layout->access_flags) & ACC_NATIVE);
}

/* newarray, anewarray and multianewarray, and unless `only_arrays` also new. */
static bool allocates(const struct census_layout *layout, struct memory *memory, struct scope scope,
                      bool only_arrays)
{
    taddr start;
    uint32_t size;
    if (!scope.method || !method_bytecodes(&layout->lines, memory, scope.method, &start, &size) ||
        (uint32_t)scope.bci >= size)
        return false;
    uint8_t code = memory_u8(memory, start + (uint32_t)scope.bci);
    return code == 0xbc || code == 0xbd || code == 0xc5 || (code == 0xbb && !only_arrays);
}

/* What the thread may be, before a look at its last frame. False if it is of no interest. */
static bool guess_note(const struct java_thread *thread, taddr monitor, bool paused,
                       enum thread_note *note)
{
    if (paused && (thread->state == THREAD_IN_JAVA || thread->state == THREAD_IN_VM)) {
        *note = thread->state == THREAD_IN_JAVA ? NOTE_LATE_IN_JAVA : NOTE_LATE_IN_VM;
        return true;
    }
    *note = NOTE_STALLED;
    return !monitor && !paused && thread->state == THREAD_BLOCKED;
}

struct taking {
    const struct census_layout *layout;
    struct memory *memory;
    bool paused;
    struct census *census;
    unsigned located[NOTE_LATE_IN_VM + 1];
};

static void count_thread(const struct java_thread *thread, void *context)
{
    struct taking *taking = context;
    const struct census_layout *layout = taking->layout;
    struct memory *memory = taking->memory;
    taddr monitor = field_pointer(memory, thread->address, layout->pending_monitor);
    enum thread_note note;
    taking->census->threads++;
    if (!guess_note(thread, monitor, taking->paused, &note))
        return;
    struct scope scope = {0};
    if (field_pointer(memory, thread->address + layout->threads->anchor.offset, layout->last_sp) &&
        taking->located[note]++ < MAX_LOCATED)
        scope = census_last_scope(layout, memory, thread->address);
    struct noted_thread noted = {note, thread->inner_tid, scope.method, scope.bci,
                                 note != NOTE_LATE_IN_JAVA &&
                                     allocates(layout, memory, scope, note != NOTE_STALLED)};
    if (note != NOTE_STALLED || is_stalled_at(layout, memory, scope.method))
        g_array_append_val(taking->census->noted, noted);
}

void census_take(const struct census_layout *layout, struct memory *memory, bool paused,
                 struct census *census)
{
    census->threads = 0;
    java_threads_visit(layout->threads, memory, count_thread,
                       &(struct taking){layout, memory, paused, .census = census});
}
