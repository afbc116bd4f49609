#include "runtime/hotspot/census.h"

#include "runtime/hotspot/parts.h"

enum {
    OS_THREAD_RUNNABLE = 2,
    MAX_LOCATED = 256, /* blocked threads whose methods are looked up */
};

static const struct wanted_field wanted[] = {
    REQUIRED(census_layout, pending_monitor,
             "JavaThread::_current_pending_monitor|Thread::_current_pending_monitor"),
    REQUIRED(census_layout, os_state, "OSThread::_state|OSThread::_interrupted"),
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
                           const struct thread_layout *threads)
{
    *layout = (struct census_layout){.vm = vm, .threads = threads};
    if (!tables_resolve(vm->tables, wanted, G_N_ELEMENTS(wanted), layout, NULL))
        return false;
    /* JDK 8 exports only the member that follows the state. */
    if (!tables_field(vm->tables, "OSThread::_state").exists)
        layout->os_state.offset -= sizeof(int32_t);
    layout->os_state.size = sizeof(int32_t);
    return scope_layout_resolve(&layout->scopes, vm->tables, NULL) &&
           line_layout_resolve(&layout->lines, vm->tables, NULL);
}

/* A thread that sleeps, waits or parks says so in its OSThread. One that a safepoint stops does
 * not. The VM's own idle threads do not either, but they have no Java frame. */
static bool is_held(const struct census_layout *layout, struct memory *memory,
                    const struct java_thread *thread)
{
    taddr anchor = thread->address + layout->threads->anchor.offset;
    /* Up to JDK 11 it stays "in the VM" until the last thread has stopped. */
    bool stopped = thread->state == THREAD_BLOCKED || thread->state == THREAD_IN_VM;
    if (!stopped || !field_pointer(memory, anchor, layout->last_sp))
        return false;
    taddr os_thread = field_pointer(memory, thread->address, layout->threads->os_thread);
    return field_int(memory, os_thread, layout->os_state) == OS_THREAD_RUNNABLE;
}

void census_take(const struct census_layout *layout, struct memory *memory, struct census *census)
{
    g_autoptr(GArray) threads = java_threads(layout->threads, memory);
    pid_t witness = census->witness;
    *census = (struct census){.threads = threads->len, .blocked = census->blocked};
    for (guint i = 0, located = 0; i < threads->len; i++) {
        const struct java_thread *thread = &g_array_index(threads, struct java_thread, i);
        taddr monitor = field_pointer(memory, thread->address, layout->pending_monitor);
        if (!monitor && is_held(layout, memory, thread) &&
            (census->held++ == 0 || thread->inner_tid == witness))
            census->witness = thread->inner_tid;
        if (!monitor)
            continue;
        struct scope scope = {0};
        if (located++ < MAX_LOCATED)
            scope = census_last_scope(layout, memory, thread->address);
        struct blocked_thread blocked = {monitor, scope.method, scope.bci};
        g_array_append_val(census->blocked, blocked);
    }
}
