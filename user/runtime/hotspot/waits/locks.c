// SPDX-License-Identifier: MIT
#include "runtime/hotspot/waits/locks.h"

enum {
    MAX_QUEUE = 256 /* the newest waiters; the search must stay cheap */
};

/* The thread's node in a synchroniser's queue, or 0. */
static taddr find_node(struct heap_reader *heap, taddr lock, taddr thread)
{
    taddr node = read_reference(heap, lock, F_QUEUE_TAIL);
    for (unsigned i = 0; node && i < MAX_QUEUE; i++) {
        if (read_reference(heap, node, F_NODE_THREAD) == thread)
            return node;
        node = read_reference(heap, node, F_NODE_PREVIOUS);
    }
    return 0;
}

/* Up to JDK 13 a field tells the mode, and later the node's class. */
static bool wants_to_write(struct heap_reader *heap, taddr lock, taddr thread)
{
    taddr node = find_node(heap, lock, thread);
    const struct java_class *class = class_of(heap, node);
    return class && !g_str_has_suffix(class->name, "$SharedNode") &&
           !read_reference(heap, node, F_NODE_MODE);
}

/* A signal moves a thread to the lock's queue without waking it, so its blocker stays. */
static taddr awaited_by(struct heap_reader *heap, taddr thread)
{
    taddr blocker = read_reference(heap, thread, F_BLOCKER);
    taddr lock = read_reference(heap, blocker, F_CONDITION_LOCK);
    return read_reference(heap, lock, F_OWNER) && find_node(heap, lock, thread) ? lock : blocker;
}

void parked_wait(struct thread_reader *reader, taddr thread, struct wait *wait)
{
    struct heap_reader *heap = &reader->heap;
    taddr lock = awaited_by(heap, thread);
    const struct java_class *class = class_of(heap, lock);
    if (!class)
        return;
    enum java_field field = F_OWNER;
    taddr owner = read_reference(heap, lock, field);
    if (!owner && class->offsets[F_FIRST_READER] && wants_to_write(heap, lock, thread))
        owner = read_reference(heap, lock, field = F_FIRST_READER);
    *wait = (struct wait){
        .kind = class->is_lock || owner ? WAIT_LOCK : WAIT_SIGNAL,
        .class_name = class->name,
        .object = lock,
    };
    if (!owner)
        return;

    struct memory *first = heap->memory;
    heap->memory = reader->live;
    struct thread_ref found = reader_thread_of(reader, owner);
    if (read_reference(heap, lock, field) == owner && awaited_by(heap, thread) == lock) {
        wait->owner = found;
        wait->owner_reads = field == F_FIRST_READER;
    }
    heap->memory = first;
}
