// SPDX-License-Identifier: MIT
/*
 * The one way to read a target. Whatever comes back is untrusted and may be torn.
 * Tests and fuzzers supply readers of their own.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "base/address.h"

struct memory {
    /* All of the range, or false. */
    bool (*read)(struct memory *memory, taddr address, void *buffer, size_t size);
};

static inline bool memory_read(struct memory *memory, taddr address, void *buffer, size_t size)
{
    return memory->read(memory, address, buffer, size);
}

/* An unsigned integer of `size` bytes, at most 8. Unreadable memory gives 0, so that a chain of
 * pointers needs one check, at its end. */
uint64_t memory_uint(struct memory *memory, taddr address, size_t size);

#define memory_u8(memory, address) ((uint8_t)memory_uint(memory, address, 1))
#define memory_u16(memory, address) ((uint16_t)memory_uint(memory, address, 2))
#define memory_u32(memory, address) ((uint32_t)memory_uint(memory, address, 4))
#define memory_i32(memory, address) ((int32_t)memory_uint(memory, address, 4))
#define memory_u64(memory, address) memory_uint(memory, address, 8)
#define memory_pointer(memory, address) ((taddr)memory_uint(memory, address, 8))

/* A C string cut to `limit` bytes, as valid UTF-8, or NULL. Free it with g_free. */
char *memory_string(struct memory *memory, taddr address, size_t limit);

/* A copy of the range, or NULL. The caller bounds `size`, and frees the copy with g_free. */
void *memory_copy(struct memory *memory, taddr address, size_t size);

/*
 * A reader that keeps up to `pages` 4 KB pages of another, so that a walk over many small fields
 * costs few system calls. What it returns is as old as its last flush. For one thread.
 */
typedef struct memory MemoryCache;
struct memory *memory_cache_new(struct memory *source, size_t pages);
void memory_cache_flush(struct memory *memory);

/* A table by address, for what a long walk has found. It is emptied with the pages. */
GHashTable *memory_cache_notes(struct memory *memory);
void memory_cache_free(struct memory *memory);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MemoryCache, memory_cache_free)
