// SPDX-License-Identifier: MIT
#include "target/memory.h"

#include "base/bytes.h"

enum {
    PAGE = 4096,
    STRING_STEP = 256
};

uint64_t memory_uint(struct memory *memory, taddr address, size_t size)
{
    uint8_t bytes[sizeof(uint64_t)];
    return size <= sizeof bytes && memory_read(memory, address, bytes, size)
               ? bytes_load(bytes, size)
               : 0;
}

char *memory_string(struct memory *memory, taddr address, size_t limit)
{
    g_autoptr(GString) text = g_string_new(NULL);
    while (text->len < limit) {
        /* Aligned steps never reach into a page that the string does not. */
        char block[STRING_STEP];
        taddr at = address + text->len;
        size_t size = MIN(STRING_STEP - at % STRING_STEP, limit - text->len);
        if (!memory_read(memory, at, block, size))
            return NULL;
        size_t length = strnlen(block, size);
        g_string_append_len(text, block, (gssize)length);
        if (length < size)
            break;
    }
    return g_utf8_make_valid(text->str, (gssize)text->len);
}

void *memory_copy(struct memory *memory, taddr address, size_t size)
{
    g_autofree void *copy = g_malloc(size + 1);
    return memory_read(memory, address, copy, size) ? g_steal_pointer(&copy) : NULL;
}

/* Direct-mapped. Page 0 is never mapped in a target, so 0 marks an empty slot. */
struct slot {
    taddr address;
    uint8_t *bytes; /* freed by a flush, since an exporter has hundreds of idle caches */
};

struct cache {
    struct memory reader;
    struct memory *source;
    GHashTable *notes; /* NULL until asked for */
    size_t count;
    struct slot slots[];
};

static const uint8_t *cached_page(struct cache *cache, taddr page)
{
    if (page == 0)
        return NULL;
    struct slot *slot = &cache->slots[page / PAGE % cache->count];
    if (slot->address != page) {
        slot->bytes = slot->bytes ?: g_malloc(PAGE);
        slot->address = memory_read(cache->source, page, slot->bytes, PAGE) ? page : 0;
    }
    return slot->address ? slot->bytes : NULL;
}

static bool cache_read(struct memory *memory, taddr address, void *buffer, size_t size)
{
    struct cache *cache = (struct cache *)memory;
    if (size > PAGE)
        return memory_read(cache->source, address, buffer, size);

    for (size_t done = 0; done < size;) {
        size_t offset = (address + done) % PAGE;
        size_t part = MIN(size - done, PAGE - offset);
        const uint8_t *page = cached_page(cache, address + done - offset);
        if (!page)
            return false;
        memcpy((uint8_t *)buffer + done, page + offset, part);
        done += part;
    }
    return true;
}

struct memory *memory_cache_new(struct memory *source, size_t pages)
{
    struct cache *cache = g_malloc0(sizeof *cache + pages * sizeof *cache->slots);
    *cache = (struct cache){.reader = {cache_read}, .source = source, .count = pages};
    return &cache->reader;
}

void memory_cache_flush(struct memory *memory)
{
    struct cache *cache = (struct cache *)memory;
    for (struct slot *slot = cache->slots; slot < cache->slots + cache->count; slot++) {
        if (slot->bytes)
            g_free(slot->bytes);
        *slot = (struct slot){0};
    }
    g_clear_pointer(&cache->notes, g_hash_table_unref);
}

GHashTable *memory_cache_notes(struct memory *memory)
{
    struct cache *cache = (struct cache *)memory;
    cache->notes = cache->notes ?: g_hash_table_new(NULL, NULL);
    return cache->notes;
}

void memory_cache_free(struct memory *memory)
{
    if (memory)
        memory_cache_flush(memory);
    g_free(memory);
}
