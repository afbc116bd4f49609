// SPDX-License-Identifier: MIT
/*
 * A safepoint first marks each thread that is blocked as stopped, and clears the marks at its end.
 * The mark is in the thread's ThreadSafepointState, which the tables lack. A pointer to that
 * follows the thread's state closely, and it points back to its thread, which vouches for it.
 */
#include "runtime/hotspot/health/safepoint.h"

#include "base/bytes.h"

enum {
    STATE_THREAD = 8,
    STATE_MARK = 16, /* _type up to JDK 12, then _safepoint_safe; 0 while the thread may run */
    SEARCHED_BYTES = 40,
};

static const nanos search_pause = 10 * SECOND;

static bool belongs_to(struct memory *memory, taddr state, taddr thread)
{
    return state && memory_pointer(memory, state + STATE_THREAD) == thread;
}

static taddr state_of(const struct thread_layout *layout, struct memory *memory, taddr thread)
{
    taddr start = (thread + layout->state.offset) & ~(sizeof(taddr) - 1);
    for (taddr slot = start; slot < start + SEARCHED_BYTES; slot += sizeof(taddr))
        if (belongs_to(memory, memory_pointer(memory, slot), thread))
            return memory_pointer(memory, slot);
    return 0;
}

/* The signal dispatcher and the service thread sleep nearly always, and last as long as the VM. */
static bool is_idle(const struct thread_layout *layout, struct memory *memory,
                    const struct java_thread *thread)
{
    g_autofree char *name = java_thread_name(layout, memory, thread->address);
    return !g_strcmp0(name, "Signal Dispatcher") || !g_strcmp0(name, "Service Thread");
}

static void search(struct safepoint_watch *watch, struct memory *memory)
{
    g_autoptr(GArray) threads = java_threads(watch->layout, memory);
    watch->state = 0;
    for (guint i = 0; i < threads->len && !watch->state; i++) {
        /* The VM's own are the oldest, which JDK 8 lists last. */
        guint at = i % 2 ? threads->len - 1 - i / 2 : i / 2;
        const struct java_thread *thread = &g_array_index(threads, struct java_thread, at);
        if (is_idle(watch->layout, memory, thread)) {
            watch->thread = thread->address;
            watch->state = state_of(watch->layout, memory, thread->address);
        }
    }
}

/* A _type is as wide as an int, and its values fit in a byte. */
static size_t mark_offset(const struct thread_layout *layout)
{
    return STATE_MARK +
           bytes_low(hotspot_release(layout->objects.vm) <= 12 ? sizeof(int32_t) : 1, 1);
}

taddr safepoint_mark(struct safepoint_watch *watch, struct memory *memory, nanos now)
{
    if (!belongs_to(memory, watch->state, watch->thread) && now >= watch->next_search) {
        watch->next_search = now + search_pause;
        search(watch, memory);
    }
    return belongs_to(memory, watch->state, watch->thread)
               ? watch->state + mark_offset(watch->layout)
               : 0;
}

int safepoint_under_way(struct safepoint_watch *watch, struct memory *memory, nanos now)
{
    taddr mark = safepoint_mark(watch, memory, now);
    return mark ? memory_u8(memory, mark) != 0 : HEALTH_UNKNOWN;
}
