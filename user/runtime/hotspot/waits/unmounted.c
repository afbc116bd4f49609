// SPDX-License-Identifier: MIT
#include "runtime/hotspot/waits/unmounted.h"

#include "runtime/hotspot/waits/chunks.h"
#include "runtime/hotspot/waits/locks.h"
#include "runtime/hotspot/waits/monitors.h"
#include "runtime/hotspot/waits/registry.h"

enum {
    LISTING_ATTEMPTS = 3,
    SUSPENDED = 1 << 8,    /* in a state, by a debugger */
    WAITER_THREAD = 3 * 8, /* in an ObjectWaiter: a handle, which vouches for what follows */
    WAITER_MONITOR = 4 * 8,
};

/* By the names of VirtualThread's constants, whose values differ between releases. In any other
 * state a thread has a carrier, or is about to. */
static const struct {
    const char *name;
    enum java_state state;
    bool timed;
} states[VIRTUAL_STATES] = {
    {"STARTED", JAVA_RUNNABLE, false},   {"RUNNABLE", JAVA_RUNNABLE, false},
    {"UNPARKED", JAVA_RUNNABLE, false},  {"YIELDED", JAVA_RUNNABLE, false},
    {"UNBLOCKED", JAVA_RUNNABLE, false}, {"PARKED", JAVA_PARKED, false},
    {"TIMED_PARKED", JAVA_PARKED, true}, {"BLOCKED", JAVA_BLOCKED, false},
    {"WAIT", JAVA_WAITING, false},       {"TIMED_WAIT", JAVA_WAITING, true},
    {"TERMINATED", JAVA_UNKNOWN, false},
};

static void read_state_values(struct thread_reader *reader)
{
    taddr klass = reader->continuations.thread_klass;
    taddr mirror = klass_mirror(reader->heap.layout, reader->live, klass);
    for (size_t i = 0; i < VIRTUAL_STATES; i++) {
        uint32_t offset =
            klass_field_offset(reader->vm, reader->heap.memory, klass, states[i].name);
        reader->state_values[i] = offset ? memory_i32(reader->live, mirror + offset) : -1;
    }
}

static uint32_t collections(struct thread_reader *reader)
{
    taddr heap = field_pointer(reader->live, 0, reader->layout.heap);
    return (uint32_t)field_int(reader->live, heap, reader->layout.collections);
}

static GArray *list_once(struct thread_reader *reader, unsigned most, bool *lacks)
{
    reader_use_cache(reader, 0);
    g_autoptr(GArray) objects = registry_threads(reader, most, lacks);
    GArray *threads = g_array_sized_new(FALSE, FALSE, sizeof(struct thread_ref), objects->len);
    g_hash_table_remove_all(reader->frozen_locks);
    for (guint i = 0; i < objects->len; i++) {
        taddr object = g_array_index(objects, taddr, i);
        struct thread_ref thread = {.object = object, .is_virtual = true};
        thread.java_id = (int64_t)read_number(&reader->heap, object, F_ID, sizeof(int64_t));
        *lacks |= !thread.java_id;
        if (!thread.java_id || !field_address(&reader->heap, object, F_CARRIER))
            continue;
        g_array_append_val(threads, thread);
        chunks_note_locks(reader, object);
    }
    reader->heap.memory = reader->live;
    return threads;
}

GArray *unmounted_list(struct thread_reader *reader, unsigned most, bool *lacks)
{
    *lacks = false;
    if (!reader_has_virtual(reader))
        return g_array_new(FALSE, FALSE, sizeof(struct thread_ref));
    reader_relist(reader, true);
    for (unsigned attempt = 1;; attempt++) {
        uint32_t before = collections(reader);
        GArray *threads = list_once(reader, most, lacks);
        if (collections(reader) == before || attempt == LISTING_ATTEMPTS)
            return threads;
        g_array_unref(threads);
    }
}

/* The monitor that it waits to enter, or waits on; or 0. */
static taddr monitor_of(struct thread_reader *reader, taddr object)
{
    uint32_t offset = reader->continuations.waiter;
    taddr waiter = offset ? memory_pointer(reader->live, object + offset) : 0;
    taddr monitor = waiter ? memory_pointer(reader->live, waiter + WAITER_MONITOR) : 0;
    taddr handle = waiter ? memory_pointer(reader->live, waiter + WAITER_THREAD) : 0;
    return handle && object_root(reader->heap.layout, reader->live, handle) == object ? monitor : 0;
}

static void read_monitor_wait(struct thread_reader *reader, struct thread_status *status)
{
    struct wait wait = {.kind = status->state == JAVA_BLOCKED ? WAIT_MONITOR : WAIT_SIGNAL};
    taddr monitor = monitor_of(reader, status->self.object);
    status->wait = wait;
    if (!monitor)
        return;
    monitor_describe(reader, monitor, &wait);
    wait.owner = wait.kind == WAIT_MONITOR ? monitor_owner(reader, monitor)
                                           : reader_thread_of(reader, wait.object);
    if (monitor_of(reader, status->self.object) == monitor &&
        wait.owner.java_id != status->self.java_id)
        status->wait = wait;
}

bool unmounted_status(struct thread_reader *reader, const struct thread_ref *thread,
                      struct thread_status *status)
{
    struct heap_reader *heap = &reader->heap;
    if (!reader_has_virtual(reader))
        return false;
    reader_use_cache(reader, thread->object);
    if (!reader->state_values[0])
        read_state_values(reader);
    status->self = (struct thread_ref){
        .java_id = thread->java_id, .object = thread->object, .is_virtual = true};
    if ((int64_t)read_number(heap, thread->object, F_ID, sizeof(int64_t)) != thread->java_id ||
        !field_address(heap, thread->object, F_VIRTUAL_STATE)) {
        status->moved = true;
        return false;
    }
    int32_t value = (int32_t)read_number(heap, thread->object, F_VIRTUAL_STATE, sizeof value);
    status->state = JAVA_RUNNING;
    for (size_t i = 0; i < VIRTUAL_STATES; i++) {
        if (reader->state_values[i] == (value & ~SUSPENDED)) {
            status->state = states[i].state;
            status->timed = states[i].timed;
        }
    }
    reader->cached_state = status->state == JAVA_RUNNING ? -1 : value;
    if (status->state == JAVA_PARKED)
        parked_wait(reader, thread->object, &status->wait);
    else if (status->state == JAVA_BLOCKED || status->state == JAVA_WAITING)
        read_monitor_wait(reader, status);
    return status->state != JAVA_UNKNOWN;
}

bool unmounted_frames(struct thread_reader *reader, const struct thread_ref *thread,
                      GByteArray *copy)
{
    if (!reader_has_virtual(reader) || !chunks_copy(reader, thread, copy))
        return false;
    /* Had it run meanwhile, the copy might be of only some of its frames. */
    taddr state = field_address(&reader->heap, thread->object, F_VIRTUAL_STATE);
    return thread->address || (thread->object == reader->cached_for &&
                               memory_i32(reader->live, state) == reader->cached_state);
}
