// SPDX-License-Identifier: MIT
/* A thread's state, from its JavaThread and from the status that the VM keeps in its object. */
#include "runtime/hotspot/parts.h"
#include "runtime/hotspot/waits/initialisers.h"
#include "runtime/hotspot/waits/locks.h"
#include "runtime/hotspot/waits/monitors.h"
#include "runtime/hotspot/waits/unmounted.h"

/* The bits of Thread.threadStatus are JVMTI's. */
enum {
    STATUS_ALIVE = 0x1,
    STATUS_TIMED = 0x20,
    STATUS_SLEEPING = 0x40,
    STATUS_IN_WAIT = 0x100,
    STATUS_PARKED = 0x200,
    STATUS_BLOCKED = 0x400,
};

enum {
    MAX_NAME = 1024,
    CACHE_PAGES = 63
};

#define OF_THREAD(member) "JavaThread::" member "|Thread::" member

static const struct wanted_field wanted[] = {
    REQUIRED(wait_layout, pending, OF_THREAD("_current_pending_monitor")),
    REQUIRED(wait_layout, waiting, OF_THREAD("_current_waiting_monitor")),
    WITH(wait_layout, mounted, "JavaThread::_vthread", "JavaThread::_lock_stack"),
    WITH(wait_layout, owner_id, "JavaThread::_monitor_owner_id",
         "ObjectMonitor::_stack_locker|" ONE_DEOPT_HANDLER),
    WANTED(wait_layout, stack_locker, "ObjectMonitor::_stack_locker", .unless = ONE_DEOPT_HANDLER,
           .with = "JavaThread::_monitor_owner_id"),
    WITH(wait_layout, lock_stack, "JavaThread::_lock_stack", "LockStack::_top"),
    WITH(wait_layout, lock_top, "LockStack::_top", "JavaThread::_lock_stack"),
    WITH(wait_layout, lock_base, "LockStack::_base[0]", "JavaThread::_lock_stack"),
    REQUIRED(wait_layout, monitor_object, "ObjectMonitor::_object"),
    REQUIRED(wait_layout, monitor_owner, "ObjectMonitor::_owner"),
    REQUIRED(wait_layout, init_state, "InstanceKlass::_init_state"),
    REQUIRED(wait_layout, init_thread, "InstanceKlass::_init_thread"),
    REQUIRED(wait_layout, mirror_klass, "java_lang_Class::_klass_offset"),
    REQUIRED(wait_layout, mirror_size, "java_lang_Class::_oop_size_offset"),
    REQUIRED(wait_layout, anchor_sp, "JavaFrameAnchor::_last_Java_sp"),
    REQUIRED(wait_layout, heap, "Universe::_collectedHeap"),
    REQUIRED(wait_layout, collections, "CollectedHeap::_total_collections"),
};

static const struct wanted_name other_names[] = {
    {.name = "Klass::_super"},
    {.name = "JavaThread"},
    {"JavaThread::_vm_result_2", .unless = "CodeBlob::_mutable_data"}, /* until JDK 25 */
    {.name = "Klass::_java_mirror"},
    {"OopHandle", .with = "Klass::_class_loader_data"}, /* both came with JDK 10 */
    {.name = "InstanceKlass::being_initialized"},
    {"Klass::_layout_helper", .with = "JavaThread::_vthread"},
    {"Klass::_class_loader_data", .with = "JavaThread::_vthread"},
    {"Klass::_next_link", .with = "JavaThread::_vthread"},
    {"ClassLoaderData::_klasses", .with = "JavaThread::_vthread"},
    {"Symbol::_vm_symbols[0]", .with = "JavaThread::_vthread"},
    {0},
};

bool waits_check(const struct tables *tables, GError **error)
{
    struct wait_layout layout;
    return objects_check(tables, error) && tables_require(tables, other_names, error) &&
           tables_resolve(tables, wanted, G_N_ELEMENTS(wanted), &layout, error);
}

static struct thread_reader *reader_open(const struct runtime *runtime, struct memory *live,
                                         GError **error)
{
    const struct hotspot *vm = hotspot_of(runtime);
    g_autofree struct thread_reader *reader = g_new0(struct thread_reader, 1);
    g_autoptr(MemoryCache) cache = memory_cache_new(live, CACHE_PAGES);
    if (!waits_check(vm->tables, error) ||
        !tables_resolve(vm->tables, wanted, G_N_ELEMENTS(wanted), &reader->layout, error) ||
        !thread_layout_resolve(&reader->threads, vm, cache, error))
        return NULL;
    if (!reader->threads.name_offset) {
        g_set_error(error, JITCTL_ERROR, ERROR_BUSY, "it is still starting");
        return NULL;
    }
    reader->vm = vm;
    reader->live = live;
    reader->cache = g_steal_pointer(&cache);
    reader->frozen_locks = g_hash_table_new(NULL, NULL);
    reader->safepoint.layout = &reader->threads;
    reader->listed = g_array_new(FALSE, FALSE, sizeof(struct listed_thread));
    reader->hints = g_hash_table_new(NULL, NULL);
    heap_reader_init(&reader->heap, &reader->threads.objects, live);
    return g_steal_pointer(&reader);
}

static void reader_close(struct thread_reader *reader)
{
    heap_reader_clear(&reader->heap);
    memory_cache_free(reader->cache);
    g_hash_table_unref(reader->frozen_locks);
    g_hash_table_unref(reader->hints);
    g_array_unref(reader->listed);
    g_free(reader);
}

static GArray *reader_list(struct thread_reader *reader)
{
    reader->heap.memory = reader->live;
    reader_relist(reader, true);
    GArray *threads = g_array_new(FALSE, FALSE, sizeof(struct thread_ref));
    for (guint i = 0; i < reader->listed->len; i++) {
        const struct listed_thread *listed =
            &g_array_index(reader->listed, struct listed_thread, i);
        struct thread_ref thread = {.address = listed->thread.address,
                                    .inner_tid = listed->thread.inner_tid,
                                    .java_id = listed->java_id};
        g_array_append_val(threads, thread);
    }
    return threads;
}

/* From JDK 19 some of a platform thread's fields are in an object of their own. */
static uint32_t platform_field(struct thread_reader *reader, taddr object, enum java_field field,
                               size_t size)
{
    taddr holder = read_reference(&reader->heap, object, F_HOLDER) ?: object;
    return (uint32_t)read_number(&reader->heap, holder, field, size);
}

/* A thread that was notified still has the monitor as the one that it waits on. */
static taddr wanted_monitor(struct thread_reader *reader, taddr thread)
{
    return field_pointer(reader->live, thread, reader->layout.pending)
               ?: field_pointer(reader->live, thread, reader->layout.waiting);
}

static void read_blocked(struct thread_reader *reader, struct thread_status *status)
{
    taddr thread = status->self.address, monitor = wanted_monitor(reader, thread);
    status->state = JAVA_BLOCKED;
    status->wait.kind = WAIT_MONITOR;
    if (!monitor)
        return;
    struct thread_ref owner = monitor_owner(reader, monitor);
    monitor_describe(reader, monitor, &status->wait);
    if (wanted_monitor(reader, thread) != monitor)
        status->wait = (struct wait){.kind = WAIT_MONITOR};
    else if (owner.address != thread)
        status->wait.owner = owner;
}

static void read_waiting(struct thread_reader *reader, struct thread_status *status)
{
    taddr monitor = field_pointer(reader->live, status->self.address, reader->layout.waiting);
    status->state = JAVA_WAITING;
    status->wait.kind = WAIT_SIGNAL;
    if (monitor)
        monitor_describe(reader, monitor, &status->wait);
    status->wait.owner = reader_thread_of(reader, status->wait.object);
}

/* To Java such a thread is runnable. */
static void read_held_by_vm(struct thread_reader *reader, struct thread_status *status)
{
    taddr thread = status->self.address;
    taddr monitor = field_pointer(reader->live, thread, reader->layout.waiting);
    status->in_vm_wait = true;
    if (initialiser_wait(reader, thread, monitor, &status->wait))
        status->state = JAVA_BLOCKED;
    else if (safepoint_under_way(&reader->safepoint, reader->live, clock_now()) == 1 &&
             field_pointer(reader->live, thread + reader->threads.anchor.offset,
                           reader->layout.anchor_sp))
        status->state = JAVA_SAFEPOINT;
    else
        status->state = JAVA_WAITING;
}

static void read_state(struct thread_reader *reader, struct thread_status *status)
{
    enum java_thread_state where =
        java_thread_state(&reader->threads, reader->live, status->self.address);
    uint32_t bits = platform_field(reader, status->self.object, F_STATUS, sizeof bits);
    status->in_java = where == THREAD_IN_JAVA;
    status->in_native = where == THREAD_IN_NATIVE;
    status->timed = bits & STATUS_TIMED;
    if (status->in_java || status->in_native) {
        status->state = JAVA_RUNNING;
        status->timed = false;
    } else if (bits & STATUS_BLOCKED) {
        read_blocked(reader, status);
    } else if (bits & STATUS_SLEEPING) {
        status->state = JAVA_SLEEPING;
    } else if (bits & STATUS_IN_WAIT) {
        read_waiting(reader, status);
    } else if (bits & STATUS_PARKED) {
        status->state = JAVA_PARKED;
        parked_wait(reader, status->mounted.object ?: status->self.object, &status->wait);
    } else if (where != THREAD_BLOCKED) {
        status->state = JAVA_RUNNING;
    } else if (bits & STATUS_ALIVE) {
        read_held_by_vm(reader, status);
    }
}

/* A carrier that took another virtual thread meanwhile has run, and the wait may be that one's.
 * If that one has left again too, so has its wait. */
static bool has_switched(struct thread_reader *reader, const struct thread_status *status)
{
    struct thread_ref mounted = {0};
    reader_mounted(reader, &status->self, &mounted);
    if (mounted.java_id != status->mounted.java_id)
        return true;
    return !mounted.java_id && status->state == JAVA_BLOCKED && !status->in_vm_wait &&
           !(platform_field(reader, status->self.object, F_STATUS, sizeof(uint32_t)) &
             STATUS_BLOCKED);
}

static bool reader_status(struct thread_reader *reader, const struct thread_ref *thread,
                          struct thread_status *status)
{
    *status = (struct thread_status){.monitors_pin = !reader->layout.owner_id.exists};
    heap_reader_trim(&reader->heap);
    reader->heap.memory = reader->live;
    if (!thread->address && thread->is_virtual)
        return unmounted_status(reader, thread, status);
    if (!thread->address || !reader_platform_thread(reader, thread->address, &status->self) ||
        status->self.inner_tid != thread->inner_tid)
        return false;
    reader_mounted(reader, &status->self, &status->mounted);
    read_state(reader, status);
    if (status->wait.kind != WAIT_NONE && has_switched(reader, status))
        *status = (struct thread_status){
            .self = status->self, .state = JAVA_RUNNING, .monitors_pin = status->monitors_pin};
    return true;
}

static void reader_details(struct thread_reader *reader, const struct thread_ref *thread,
                           struct thread_details *details)
{
    struct heap_reader *heap = &reader->heap;
    taddr object = thread->object;
    if (object != reader->cached_for)
        heap->memory = reader->live;
    if (!object && thread->address && !thread->is_virtual)
        object = thread_object(&reader->threads, reader->live, thread->address);
    *details = (struct thread_details){
        .name = object_string(heap->layout, heap->memory, read_reference(heap, object, F_NAME),
                              MAX_NAME),
        .daemon = thread->is_virtual || platform_field(reader, object, F_DAEMON, 1),
        .priority = thread->is_virtual
                        ? 0
                        : (int)platform_field(reader, object, F_PRIORITY, sizeof(int32_t)),
    };
    /* The collector may have put another thread there. */
    if (thread->java_id &&
        (int64_t)read_number(heap, object, F_ID, sizeof(int64_t)) != thread->java_id)
        g_clear_pointer(&details->name, g_free);
}

const struct thread_ops hotspot_thread_ops = {
    .open = reader_open,
    .close = reader_close,
    .list = reader_list,
    .status = reader_status,
    .details = reader_details,
    .list_virtual = unmounted_list,
    .frozen = unmounted_frames,
};
