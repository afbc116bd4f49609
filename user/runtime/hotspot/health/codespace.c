// SPDX-License-Identifier: MIT
#include "runtime/hotspot/health/codespace.h"

/*
 * The tables end at CodeHeap::_log2_segment_size. These are the members from just before it on.
 * Two that are known by other means vouch for the rest.
 */
struct heap_accounts {
    uint64_t reserved_segments, segment_size;
    int32_t segment_shift;
    uint64_t next_segment; /* none above this one has ever been used */
    taddr free_list;
    union {
        uint64_t free_segments_in_single_heap; /* JDK 8, where the structure ends here */
        taddr last_insert_point;
    };
    uint64_t free_segments;
    int32_t free_blocks;
    uint64_t peak;
    taddr name;
    int32_t blob_type, blobs, nmethods, adapters, times_full;
};

enum {
    /* With less left than this, a compiler cannot allocate its buffers. */
    WORKING_SPACE = 256 << 10,
};

/* The types of blob are not exported. This one follows those of compiled methods, to which JDK 27
 * added a third, and is followed by the last: that of a heap for all. */
static int32_t non_nmethod_type(const struct hotspot *vm)
{
    return g_hash_table_contains(vm->flags, "HotCodeHeapSize") ? 3 : 2;
}

/* JDK 9 and 10 have no last_insert_point, so the name is where the peak would be. No peak is more
 * than the heap's size. */
static void mend_older_layout(const struct code_heap *heap, struct heap_accounts *accounts)
{
    size_t rest = sizeof *accounts - offsetof(struct heap_accounts, free_segments);
    uint8_t *from = (uint8_t *)accounts + offsetof(struct heap_accounts, last_insert_point);
    if (accounts->peak > heap->limit - heap->low)
        memmove(from + sizeof(taddr), from, rest);
}

static bool read_accounts(const struct hotspot *vm, struct memory *memory,
                          const struct code_heap *heap, struct heap_accounts *accounts)
{
    bool single = vm->layout.heap.exists;
    taddr start = heap->address + vm->layout.heap_segment_shift.offset -
                  offsetof(struct heap_accounts, segment_shift);
    int32_t any_type = non_nmethod_type(vm) + 1;
    *accounts = (struct heap_accounts){.blob_type = any_type};
    if (!memory_read(memory, start, accounts,
                     single ? offsetof(struct heap_accounts, free_segments) : sizeof *accounts))
        return false;
    if (single)
        accounts->free_segments = accounts->free_segments_in_single_heap;
    else
        mend_older_layout(heap, accounts);
    return accounts->segment_size == UINT64_C(1) << heap->segment_shift &&
           accounts->reserved_segments == (heap->limit - heap->low) >> heap->segment_shift &&
           accounts->next_segment <= accounts->reserved_segments &&
           accounts->free_segments <= accounts->next_segment && accounts->times_full >= 0 &&
           accounts->blob_type >= 0 && accounts->blob_type <= any_type;
}

static struct code_space capacity_alone(const struct hotspot *vm)
{
    struct code_space space = {.free = HEALTH_UNKNOWN, .times_full = HEALTH_UNKNOWN};
    for (size_t i = 0; i < vm->heap_count; i++)
        space.capacity += (int64_t)(vm->heaps[i].limit - vm->heaps[i].low);
    return space;
}

struct code_space codespace_read(const struct hotspot *vm, struct memory *memory)
{
    struct code_space space = {0};
    int64_t untouched = 0;
    for (size_t i = 0; i < vm->heap_count; i++) {
        struct heap_accounts heap;
        if (!read_accounts(vm, memory, &vm->heaps[i], &heap))
            return capacity_alone(vm);
        space.times_full += heap.times_full;
        if (heap.blob_type == non_nmethod_type(vm))
            continue;
        space.capacity += (int64_t)(heap.reserved_segments * heap.segment_size);
        space.free += (int64_t)(heap.free_segments * heap.segment_size);
        untouched += (int64_t)((heap.reserved_segments - heap.next_segment) * heap.segment_size);
    }

    /* JDK 8 keeps a reserve from its compilers, and does not count failures in the heap. */
    untouched = MAX(untouched - hotspot_flag(vm, memory, "CodeCacheMinimumFreeSpace", 8, 0), 0);
    space.free += untouched;
    space.has_filled = vm->layout.heap.exists ? untouched < WORKING_SPACE : space.times_full > 0;
    if (vm->layout.heap.exists)
        space.times_full = HEALTH_UNKNOWN;
    return space;
}
