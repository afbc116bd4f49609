// SPDX-License-Identifier: MIT
#include "runtime/hotspot/waits/reader.h"

enum {
    LISTING_PAGES = 15,
    LISTING_SHARE = 20, /* unasked listings take at most one part in so many of the time */
};

static const nanos hint_life = 100 * MILLISECOND;

bool reader_has_virtual(struct thread_reader *reader)
{
    if (reader->continuations.chunks.frames || !reader->layout.mounted.exists)
        return reader->layout.mounted.exists;
    struct continuation_layout layout;
    memory_cache_flush(reader->cache);
    if (continuation_layout_read(&layout, reader->vm, reader->cache))
        reader->continuations = layout;
    return reader->continuations.chunks.frames;
}

void reader_use_cache(struct thread_reader *reader, taddr thread)
{
    memory_cache_flush(reader->cache);
    reader->heap.memory = reader->cache;
    reader->cached_for = thread;
}

bool is_carrier(struct heap_reader *heap, taddr thread)
{
    const struct java_class *class = class_of(heap, thread);
    return class && g_str_equal(class->name, "jdk.internal.misc.CarrierThread");
}

static void list_thread(const struct java_thread *thread, void *context)
{
    struct thread_reader *reader = context;
    struct listed_thread listed = {.thread = *thread};
    taddr object = thread_object(&reader->threads, reader->live, thread->address);
    listed.java_id = (int64_t)read_number(&reader->heap, object, F_ID, sizeof(int64_t));
    listed.is_carrier = is_carrier(&reader->heap, object);
    g_array_append_val(reader->listed, listed);
}

/* Only the VM's own structures come from a cache, since the collector moves the objects. */
bool reader_relist(struct thread_reader *reader, bool forced)
{
    if (!forced && clock_now() < reader->next_listing)
        return false;
    nanos start = thread_cpu_time();
    g_autoptr(MemoryCache) pages = memory_cache_new(reader->live, LISTING_PAGES);
    g_array_set_size(reader->listed, 0);
    java_threads_visit(&reader->threads, pages, list_thread, reader);
    reader->next_listing = clock_now() + (thread_cpu_time() - start) * LISTING_SHARE;
    return true;
}

bool reader_platform_thread(struct thread_reader *reader, taddr address, struct thread_ref *thread)
{
    taddr object = thread_object(&reader->threads, reader->live, address);
    *thread = (struct thread_ref){
        .address = address,
        .inner_tid = vm_thread_tid(&reader->threads, reader->live, address),
        .java_id = (int64_t)read_number(&reader->heap, object, F_ID, sizeof(int64_t)),
        .object = object,
    };
    return thread->inner_tid > 0;
}

bool reader_mounted(struct thread_reader *reader, const struct thread_ref *carrier,
                    struct thread_ref *thread)
{
    taddr handle = field_pointer(reader->live, carrier->address, reader->layout.mounted);
    taddr object = handle ? object_root(&reader->threads.objects, reader->live, handle) : 0;
    if (object == carrier->object || !field_address(&reader->heap, object, F_CARRIER))
        return false;
    *thread = *carrier;
    thread->java_id = (int64_t)read_number(&reader->heap, object, F_ID, sizeof(int64_t));
    thread->object = object;
    thread->is_virtual = true;
    return true;
}

struct thread_ref reader_current_thread(struct thread_reader *reader, taddr address)
{
    struct thread_ref platform, mounted;
    if (!reader_platform_thread(reader, address, &platform))
        return (struct thread_ref){0};
    return reader_mounted(reader, &platform, &mounted) ? mounted : platform;
}

struct thread_ref reader_thread_of(struct thread_reader *reader, taddr object)
{
    struct heap_reader *heap = &reader->heap;
    struct thread_ref thread = {
        .java_id = (int64_t)read_number(heap, object, F_ID, sizeof(int64_t)),
        .object = object,
        .is_virtual = field_address(heap, object, F_CARRIER),
    };
    if (!thread.java_id)
        return (struct thread_ref){0};
    taddr platform = thread.is_virtual ? read_reference(heap, object, F_CARRIER) : object;
    thread.address = read_number(heap, platform, F_VM_THREAD, sizeof(taddr));
    if (thread.address)
        thread.inner_tid = vm_thread_tid(&reader->threads, reader->live, thread.address);
    return thread;
}

bool reader_hint(struct thread_reader *reader, taddr monitor, taddr *found)
{
    if (clock_now() > reader->hints_expire) {
        g_hash_table_remove_all(reader->hints);
        reader->hints_expire = clock_now() + hint_life;
    }
    void *value = NULL;
    bool has = g_hash_table_lookup_extended(reader->hints, GSIZE_TO_POINTER(monitor), NULL, &value);
    *found = GPOINTER_TO_SIZE(value);
    return has;
}

void reader_keep_hint(struct thread_reader *reader, taddr monitor, taddr found)
{
    g_hash_table_insert(reader->hints, GSIZE_TO_POINTER(monitor), GSIZE_TO_POINTER(found));
}
