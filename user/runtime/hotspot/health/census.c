// SPDX-License-Identifier: MIT
#include "runtime/hotspot/health/census.h"

#include "runtime/hotspot/parts.h"
#include "runtime/hotspot/vm/metadata.h"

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
    REQUIRED(census_layout, last_fp, "JavaFrameAnchor::_last_Java_fp"),
};

bool census_check(const struct tables *tables, GError **error)
{
    struct census_layout layout;
    return tables_resolve(tables, wanted, G_N_ELEMENTS(wanted), &layout, error) &&
           scope_layout_resolve(&layout.scopes, tables, error);
}

bool census_layout_resolve(struct census_layout *layout, const struct hotspot *vm,
                           const struct thread_layout *threads, struct memory *memory)
{
    *layout = (struct census_layout){.vm = vm, .threads = threads};
    if (!tables_resolve(vm->tables, wanted, G_N_ELEMENTS(wanted), layout, NULL))
        return false;
    layout->park_blocker =
        klass_field_offset(vm, memory, well_known_klass(vm, memory, "Thread"), "parkBlocker");
    return scope_layout_resolve(&layout->scopes, vm->tables, NULL) &&
           line_layout_resolve(&layout->lines, vm->tables, NULL);
}

/* Java code sleeps, waits and parks in native methods. The VM's idle threads have no Java frame. */
static bool is_stalled_at(const struct census_layout *layout, struct memory *memory, taddr method)
{
    return method && !(memory_u16(memory, method + layout->access_flags.offset) & ACC_NATIVE);
}

/* A thread that waits for work is parked too, but on a condition or a pool. */
static bool is_parked_on_lock(const struct census_layout *layout, struct memory *memory,
                              taddr thread)
{
    const struct object_layout *objects = &layout->threads->objects;
    taddr object = layout->park_blocker ? thread_object(layout->threads, memory, thread) : 0;
    taddr blocker = object ? object_field(objects, memory, object + layout->park_blocker) : 0;
    g_autofree char *type =
        blocker ? klass_name(layout->vm, memory, object_klass(objects, memory, blocker)) : NULL;
    return type && (g_str_has_prefix(type, "java.util.concurrent.locks.Reentrant") ||
                    g_str_equal(type, "java.util.concurrent.locks.StampedLock"));
}

/* What the thread may be, before a look at its last frame. False if it is of no interest. */
static bool guess_note(const struct java_thread *thread, taddr monitor, bool paused,
                       enum thread_note *note)
{
    if (paused && (thread->state == THREAD_IN_JAVA || thread->state == THREAD_IN_VM)) {
        *note = thread->state == THREAD_IN_JAVA ? NOTE_LATE_IN_JAVA : NOTE_LATE_IN_VM;
        return true;
    }
    *note = monitor ? NOTE_BLOCKED : NOTE_STALLED;
    return monitor || (!paused && thread->state == THREAD_BLOCKED);
}

void census_take(const struct census_layout *layout, struct memory *memory, bool paused,
                 struct census *census)
{
    g_autoptr(GArray) threads = java_threads(layout->threads, memory);
    unsigned located[NOTE_LATE_IN_VM + 1] = {0};
    census->threads = threads->len;
    for (guint i = 0; i < threads->len; i++) {
        const struct java_thread *thread = &g_array_index(threads, struct java_thread, i);
        taddr monitor = field_pointer(memory, thread->address, layout->pending_monitor);
        enum thread_note note;
        if (!guess_note(thread, monitor, paused, &note))
            continue;
        struct scope scope = {0};
        if (field_pointer(memory, thread->address + layout->threads->anchor.offset,
                          layout->last_sp) &&
            located[note]++ < MAX_LOCATED)
            scope = census_last_scope(layout, memory, thread->address);
        struct noted_thread noted = {note, thread->inner_tid, monitor, scope.method, scope.bci};
        if (note != NOTE_STALLED || is_stalled_at(layout, memory, scope.method))
            g_array_append_val(census->noted, noted);
        else if (scope.method)
            census->parked += is_parked_on_lock(layout, memory, thread->address);
    }
}

/* From JDK 24 on they leave their carriers to wait for a monitor, and this thread wakes them. */
bool census_misses_virtual_threads(const struct census_layout *layout, struct memory *memory)
{
    g_autoptr(GArray) threads = java_threads(layout->threads, memory);
    for (guint i = 0; i < threads->len; i++) {
        g_autofree char *name = java_thread_name(
            layout->threads, memory, g_array_index(threads, struct java_thread, i).address);
        if (g_strcmp0(name, "VirtualThread-unblocker") == 0)
            return true;
    }
    return false;
}
