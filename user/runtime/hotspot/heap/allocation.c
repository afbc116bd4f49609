// SPDX-License-Identifier: MIT
#include "base/signature.h"
#include "base/stable.h"
#include "runtime/hotspot/heap/buffer.h"
#include "runtime/hotspot/heap/slow_path.h"
#include "runtime/hotspot/parts.h"
#include "runtime/hotspot/vm/metadata.h"
#include "runtime/hotspot/vm/threads.h"

enum {
    CACHE_PAGES = 8
};

static const uint64_t largest_buffer = 1ULL << 35, most_bytes = 1ULL << 60;

struct reader {
    struct allocation_reader base;
    const struct hotspot *vm;
    struct memory *memory; /* a cache, flushed before each use */
    struct thread_layout threads;
    struct field buffer, start, top, end, desired, waste, allocated;
};

static const struct wanted_field wanted[] = {
    REQUIRED(reader, buffer, "Thread::_tlab"),
    REQUIRED(reader, start, "ThreadLocalAllocBuffer::_start"),
    REQUIRED(reader, top, "ThreadLocalAllocBuffer::_top"),
    REQUIRED(reader, end, "ThreadLocalAllocBuffer::_end"),
    REQUIRED(reader, desired, "ThreadLocalAllocBuffer::_desired_size"),
    REQUIRED(reader, waste, "ThreadLocalAllocBuffer::_refill_waste_limit"),
    REQUIRED(reader, allocated, "Thread::_allocated_bytes"),
};

bool allocation_check(const struct tables *tables, GError **error)
{
    struct reader reader;
    return tables_resolve(tables, wanted, G_N_ELEMENTS(wanted), &reader, error);
}

static struct reader *fresh(struct allocation_reader *base)
{
    struct reader *reader = (struct reader *)base;
    memory_cache_flush(reader->memory);
    return reader;
}

static struct allocation_reader *open_reader(const struct runtime *runtime, GError **error)
{
    struct reader reader = {.base = {runtime}, .vm = hotspot_of(runtime)};
    if (runtime->lacks[PART_HEAP]) {
        g_set_error_literal(error, JITCTL_ERROR, ERROR_FAILED, runtime->lacks[PART_HEAP]);
        return NULL;
    }
    if (!tables_resolve(reader.vm->tables, wanted, G_N_ELEMENTS(wanted), &reader, error) ||
        !thread_layout_resolve(&reader.threads, reader.vm, runtime_memory(runtime), error))
        return NULL;
    reader.start.offset += reader.buffer.offset;
    reader.top.offset += reader.buffer.offset;
    reader.end.offset += reader.buffer.offset;
    reader.memory = memory_cache_new(runtime_memory(runtime), CACHE_PAGES);
    return g_memdup2(&reader, sizeof reader);
}

static void close_reader(struct allocation_reader *base)
{
    memory_cache_free(((struct reader *)base)->memory);
    g_free(base);
}

static bool find_slow_path(struct allocation_reader *base, struct slow_path *path, GError **error)
{
    const struct reader *reader = fresh(base);
    if (!slow_path_find(reader->vm, path, error))
        return false;
    path->layout = (struct alloc_layout){
        .request = path->layout.request,
        .eden_top = path->layout.eden_top,
        .code_start = reader->vm->heaps[0].low,
        .code_end = reader->vm->heaps[0].limit,
        .class_layout = (uint32_t)tables_field(reader->vm->tables, "Klass::_layout_helper").offset,
        .start = (uint32_t)reader->start.offset,
        .top = (uint32_t)reader->top.offset,
        .end = (uint32_t)reader->end.offset,
        .desired = (uint32_t)(reader->buffer.offset + reader->desired.offset),
        .waste = (uint32_t)(reader->buffer.offset + reader->waste.offset),
        .allocated = (uint32_t)reader->allocated.offset,
        .stack_end = (uint32_t)reader->threads.stack_base.offset,
        .stack_size = (uint32_t)reader->threads.stack_size.offset,
    };
    return true;
}

struct counting {
    const struct reader *reader;
    GArray *all;
};

static void count_thread(const struct java_thread *thread, void *context)
{
    const struct counting *counting = context;
    const struct reader *reader = counting->reader;
    uint64_t retired = field_pointer(reader->memory, thread->address, reader->allocated);
    uint64_t used = field_pointer(reader->memory, thread->address, reader->top) -
                    field_pointer(reader->memory, thread->address, reader->start);
    struct thread_bytes found = {thread->address, thread->inner_tid,
                                 (int64_t)(retired + (used < largest_buffer ? used : 0))};
    if (retired < most_bytes)
        g_array_append_val(counting->all, found);
}

static GArray *read_threads(struct allocation_reader *base)
{
    const struct reader *reader = fresh(base);
    struct counting counting = {reader, g_array_new(FALSE, FALSE, sizeof(struct thread_bytes))};
    java_threads_visit(&reader->threads, reader->memory, count_thread, &counting);
    return counting.all;
}

/* A VM that was still starting had yet to load the classes that describe its objects. */
static struct reader *with_objects(struct allocation_reader *base)
{
    struct reader *reader = fresh(base);
    struct thread_layout later;
    if (!reader->threads.name_offset &&
        thread_layout_resolve(&later, reader->vm, reader->memory, NULL))
        reader->threads = later;
    return reader;
}

static bool walk(struct allocation_reader *base, taddr start, taddr top, GArray *found)
{
    const struct reader *reader = with_objects(base);
    return reader->threads.name_offset &&
           buffer_walk(&reader->threads.objects, runtime_memory(base->runtime), start, top, found);
}

static char *read_thread_name(struct allocation_reader *base, taddr thread)
{
    const struct reader *reader = with_objects(base);
    return java_thread_name(&reader->threads, reader->memory, thread);
}

static char *read_class_name(struct allocation_reader *base, taddr class)
{
    const struct reader *reader = fresh(base);
    g_autofree char *name = klass_name(reader->vm, reader->memory, class);
    g_autofree char *type = name ? signature_class_type(name) : NULL;
    return type ? stable_name(type) : NULL;
}

const struct allocation_ops hotspot_allocation_ops = {
    .open = open_reader,
    .close = close_reader,
    .slow_path = find_slow_path,
    .threads = read_threads,
    .walk = walk,
    .thread_name = read_thread_name,
    .class_name = read_class_name,
};
