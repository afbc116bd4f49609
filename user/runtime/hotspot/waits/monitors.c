// SPDX-License-Identifier: MIT
/*
 * Up to JDK 23 a monitor's owner is a JavaThread, or an address in the stack of the thread that
 * locked the object before it had a monitor. From 24 it is a thread's id. From 21 it may also be
 * anonymous: then the object is on the owner's lock stack, or the stack address is kept apart.
 */
#include "runtime/hotspot/waits/monitors.h"

#include "runtime/hotspot/waits/chunks.h"

enum {
    ANONYMOUS = 1,
    DEFLATING = 2,
    HAS_MONITOR = 2, /* in an object's header */
    LOCK_STACK_SIZE = 8
};

taddr monitor_object(struct thread_reader *reader, taddr monitor)
{
    /* From JDK 16 the field is a handle. Before, the object's header points back to the monitor. */
    taddr slot = monitor + reader->layout.monitor_object.offset;
    taddr word = memory_pointer(reader->live, slot);
    bool is_direct = memory_u64(reader->live, word) == (monitor | HAS_MONITOR);
    return object_root(&reader->threads.objects, reader->live, is_direct ? slot : word);
}

void monitor_describe(struct thread_reader *reader, taddr monitor, struct wait *wait)
{
    taddr object = monitor_object(reader, monitor);
    const struct java_class *class = class_of(&reader->heap, object);
    if (!class || monitor_object(reader, monitor) != object)
        return;
    wait->object = object;
    wait->class_name = class->name;
    if (!g_str_equal(class->name, "java.lang.Class"))
        return;
    taddr field = object + (uint32_t)field_int(reader->live, 0, reader->layout.mirror_klass);
    class = class_at(&reader->heap, memory_pointer(reader->live, field));
    wait->mirrored = class ? class->name : NULL;
}

static bool is_in_stack(const struct java_thread *thread, taddr address)
{
    return address >= thread->stack_low && address < thread->stack_end;
}

/* A stack passes to a new thread when its own ends, so the list only says where to look. */
static taddr find_by_address(struct thread_reader *reader, taddr owner)
{
    for (guint i = 0; i < reader->listed->len; i++) {
        struct java_thread thread = g_array_index(reader->listed, struct listed_thread, i).thread;
        if (thread.address == owner ||
            (is_in_stack(&thread, owner) &&
             java_thread_read(&reader->threads, reader->live, thread.address, &thread) &&
             is_in_stack(&thread, owner)))
            return thread.address;
    }
    return 0;
}

static taddr find_by_id(struct thread_reader *reader, taddr id)
{
    for (guint i = 0; i < reader->listed->len; i++) {
        const struct listed_thread *listed =
            &g_array_index(reader->listed, struct listed_thread, i);
        if ((listed->is_carrier || listed->java_id == (int64_t)id) &&
            field_pointer(reader->live, listed->thread.address, reader->layout.owner_id) == id)
            return listed->thread.address;
    }
    return 0;
}

static bool has_on_lock_stack(struct thread_reader *reader, taddr thread, taddr object)
{
    const struct wait_layout *layout = &reader->layout;
    const struct object_layout *objects = &reader->threads.objects;
    taddr stack = thread + layout->lock_stack.offset, base = stack + layout->lock_base.offset;
    taddr top = thread + memory_u32(reader->live, stack + layout->lock_top.offset);
    for (taddr at = base; at < MIN(top, base + LOCK_STACK_SIZE * sizeof at); at += sizeof at)
        if (objects->zgc.in_use
                ? zgc_may_be(&objects->zgc, reader->live, memory_u64(reader->live, at), object)
                : object_root(objects, reader->live, at) == object)
            return true;
    return false;
}

static taddr find_by_lock_stack(struct thread_reader *reader, taddr monitor)
{
    taddr object = monitor_object(reader, monitor), found;
    if (reader_hint(reader, monitor, &found) &&
        (!found || has_on_lock_stack(reader, found, object)))
        return found;
    reader_relist(reader, false);
    unsigned count = 0;
    for (guint i = 0; object && i < reader->listed->len; i++) {
        taddr thread = g_array_index(reader->listed, struct listed_thread, i).thread.address;
        if (has_on_lock_stack(reader, thread, object)) {
            found = thread;
            count++;
        }
    }
    found = count == 1 ? found : 0;
    reader_keep_hint(reader, monitor, found);
    return found && has_on_lock_stack(reader, found, object) ? found : 0;
}

static taddr find_listed(struct thread_reader *reader, taddr (*find)(struct thread_reader *, taddr),
                         taddr owner)
{
    return find(reader, owner) ?: (reader_relist(reader, false) ? find(reader, owner) : 0);
}

static taddr find_owner(struct thread_reader *reader, taddr monitor, taddr owner)
{
    if (owner != ANONYMOUS)
        return find_listed(reader, reader->layout.owner_id.exists ? find_by_id : find_by_address,
                           owner);
    taddr locker = field_pointer(reader->live, monitor, reader->layout.stack_locker);
    return locker ? find_listed(reader, find_by_address, locker)
                  : find_by_lock_stack(reader, monitor);
}

struct thread_ref monitor_owner(struct thread_reader *reader, taddr monitor)
{
    taddr owner = field_pointer(reader->live, monitor, reader->layout.monitor_owner);
    if (!owner || owner == DEFLATING || owner == (taddr)-1)
        return (struct thread_ref){0};
    taddr address = find_owner(reader, monitor, owner);
    struct thread_ref thread =
        address ? reader_current_thread(reader, address) : (struct thread_ref){0};
    /* A carrier may have gone on to another virtual thread, which may even own it by now. */
    if (field_pointer(reader->live, monitor, reader->layout.monitor_owner) != owner ||
        (address && reader_current_thread(reader, address).java_id != thread.java_id))
        return (struct thread_ref){0};
    /* Up to JDK 23 a virtual thread poses as its carrier for a moment, with its monitors held. */
    if (!reader->layout.owner_id.exists && is_carrier(&reader->heap, thread.object))
        return (struct thread_ref){0};
    /* An unmounted virtual thread is on no list. */
    if (!address && owner == ANONYMOUS)
        return chunks_lock_owner(reader, monitor_object(reader, monitor));
    if (reader->layout.owner_id.exists && owner != ANONYMOUS && thread.java_id != (int64_t)owner)
        return (struct thread_ref){.java_id = (int64_t)owner};
    return thread;
}
