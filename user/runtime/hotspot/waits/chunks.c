// SPDX-License-Identifier: MIT
#include "runtime/hotspot/waits/chunks.h"

enum {
    WORD = sizeof(taddr),
    MAX_CHUNKS = 256,
    MAX_COPY = 8 << 20,
    MAX_LOCKS = 8,
    /* Flags of a chunk that the collector has visited, and so has references as any object does. */
    GC_MODE = 1 << 3,
    HAS_BITMAP = 1 << 4,
};

static bool is_a(const struct heap_reader *heap, taddr object, taddr klass)
{
    return object_klass(heap->layout, heap->memory, object) == klass;
}

static taddr youngest_chunk(struct thread_reader *reader, taddr thread)
{
    struct heap_reader *heap = &reader->heap;
    return read_reference(heap, read_reference(heap, thread, F_CONTINUATION), F_CHUNK);
}

static bool copy_chunk(struct thread_reader *reader, taddr chunk, GByteArray *copy)
{
    const struct chunk_fields *fields = &reader->continuations.chunks;
    struct memory *memory = reader->heap.memory;
    uint64_t sp = memory_u32(memory, chunk + fields->sp);
    uint64_t bottom = memory_u32(memory, chunk + fields->bottom) -
                      (fields->arguments ? memory_u32(memory, chunk + fields->arguments) : 0);
    if (sp >= bottom)
        return true;
    uint64_t size = (bottom - sp + 2) * WORD;
    if (copy->len + size > MAX_COPY)
        return false;
    g_byte_array_append(copy, (const uint8_t *)&size, sizeof size);
    g_byte_array_set_size(copy, copy->len + (guint)size);
    return memory_read(memory, chunk + fields->frames + (sp - 2) * WORD,
                       copy->data + copy->len - size, size);
}

bool chunks_copy(struct thread_reader *reader, const struct thread_ref *thread, GByteArray *copy)
{
    struct heap_reader *heap = &reader->heap;
    struct frozen_head head = {(uint64_t)thread->java_id, thread->object};
    g_byte_array_append(copy, (const uint8_t *)&head, sizeof head);
    taddr chunk = youngest_chunk(reader, thread->object);
    for (unsigned i = 0; chunk && i < MAX_CHUNKS; i++) {
        if (!is_a(heap, chunk, reader->continuations.chunk_klass) ||
            !copy_chunk(reader, chunk, copy))
            return false;
        chunk =
            object_field(heap->layout, heap->memory, chunk + reader->continuations.chunks.parent);
    }
    return !chunk;
}

/* Its lock stack lies in the first words of the youngest chunk. */
static size_t read_locks(struct thread_reader *reader, taddr thread, taddr locks[MAX_LOCKS])
{
    const struct continuation_layout *layout = &reader->continuations;
    const struct object_layout *objects = reader->heap.layout;
    struct memory *memory = reader->heap.memory;
    taddr chunk = layout->lock_count ? youngest_chunk(reader, thread) : 0;
    if (!chunk || !is_a(&reader->heap, chunk, layout->chunk_klass))
        return 0;
    size_t count = MIN(memory_u8(memory, chunk + layout->lock_count), MAX_LOCKS);
    uint8_t flags = memory_u8(memory, chunk + layout->flags);
    for (size_t i = 0; i < count; i++) {
        taddr slot = chunk + layout->chunks.frames + i * WORD;
        locks[i] = flags & HAS_BITMAP ? object_field(objects, memory, slot)
                   : flags & GC_MODE || !objects->zgc.generational
                       ? object_root(objects, memory, slot)
                       : memory_pointer(memory, slot);
    }
    return count;
}

void chunks_note_locks(struct thread_reader *reader, taddr thread)
{
    taddr locks[MAX_LOCKS];
    for (size_t i = read_locks(reader, thread, locks); i-- > 0;)
        g_hash_table_insert(reader->frozen_locks, GSIZE_TO_POINTER(locks[i]),
                            GSIZE_TO_POINTER(thread));
}

struct thread_ref chunks_lock_owner(struct thread_reader *reader, taddr object)
{
    taddr thread =
        GPOINTER_TO_SIZE(g_hash_table_lookup(reader->frozen_locks, GSIZE_TO_POINTER(object)));
    struct memory *first = reader->heap.memory;
    struct thread_ref owner = {0};
    taddr locks[MAX_LOCKS];
    reader->heap.memory = reader->live;
    for (size_t i = thread && object ? read_locks(reader, thread, locks) : 0; i-- > 0;)
        if (locks[i] == object)
            owner = reader_thread_of(reader, thread);
    reader->heap.memory = first;
    return owner;
}
