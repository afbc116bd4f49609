// SPDX-License-Identifier: MIT
/*
 * The compiler's record has four words in a row: the queue, a pool of spare entries, the size of
 * that pool, and a pointer back to the JIT's configuration. The queue's own count lies at another
 * offset in each release, so its entries are counted instead.
 */
#include "runtime/openj9/vm/queue.h"

enum {
    POOL = 8,
    POOL_SIZE = 16,
    CONFIGURATION = 24,
    SEARCHED = 256, /* bytes of a structure */

    ENTRY_WORDS = 12,
    MAX_ENTRIES = 1 << 15,
    MAX_WALKS = 4,
};

/* An entry starts with the next one. Then comes its request, and after that a pointer to it. */
static bool read_entry(struct memory *memory, taddr entry, taddr *next)
{
    taddr words[ENTRY_WORDS];
    if (!memory_read(memory, entry, words, sizeof words))
        return false;
    *next = words[0];
    for (size_t i = 2; i < ENTRY_WORDS; i++)
        if (words[i] == entry + sizeof(taddr))
            return true;
    return false;
}

static int count_entries(struct memory *memory, taddr head)
{
    taddr entry;
    if (!memory_read(memory, head, &entry, sizeof entry))
        return -1;
    int count = 0;
    for (; entry; count++)
        if (count == MAX_ENTRIES || !read_entry(memory, entry, &entry))
            return -1;
    return count;
}

/* Two empty lists would prove nothing. */
static bool is_queue(struct memory *memory, taddr head)
{
    int spare = count_entries(memory, head + POOL), queued = count_entries(memory, head);
    return spare >= 0 && queued >= 0 && spare + queued > 0 &&
           spare == memory_i32(memory, head + POOL_SIZE);
}

static taddr queue_in(const struct openj9 *vm, struct memory *memory, taddr record)
{
    for (taddr head = record; record && head - record < SEARCHED; head += sizeof(taddr))
        if (memory_pointer(memory, head + CONFIGURATION) == vm->jit)
            return is_queue(memory, head) ? head : 0;
    return 0;
}

/* The compiler's front end points to the record, at an offset that depends on the build. */
taddr j9_queue_find(const struct openj9 *vm, struct memory *memory)
{
    uint32_t offset;
    if (!vm->jit || !j9_blob_find(vm->blob, "J9JITConfig.compilationInfo", &offset))
        return 0;
    taddr front_end = memory_pointer(memory, vm->jit + offset), head = 0;
    for (taddr at = front_end; front_end && !head && at - front_end < SEARCHED; at += sizeof(taddr))
        head = queue_in(vm, memory, memory_pointer(memory, at));
    return head;
}

/* A walk strays into the pool if the VM takes its entry meanwhile, so two must nearly agree. */
int j9_queue_length(struct memory *memory, taddr head)
{
    int last = count_entries(memory, head);
    for (int walks = 1; walks < MAX_WALKS; walks++) {
        int count = count_entries(memory, head);
        if (count >= 0 && last >= 0 && ABS(count - last) <= 2 + count / 10)
            return count;
        last = count;
    }
    return -1;
}
