// SPDX-License-Identifier: MIT
#include "target/memory.h"

enum {
    PAGE = 4096,
    STRING_STEP = 256
};

uint64_t memory_uint(struct memory *memory, taddr address, size_t size)
{
    uint64_t value = 0;
    return size <= sizeof value && memory_read(memory, address, &value, size) ? value : 0;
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
struct cache {
    struct memory reader;
    struct memory *source;
    size_t slots;
    taddr *addresses;
    uint8_t *pages;
    GHashTable *notes; /* NULL until asked for */
};

static const uint8_t *cached_page(struct cache *cache, taddr page)
{
    if (page == 0)
        return NULL;
    size_t slot = page / PAGE % cache->slots;
    uint8_t *bytes = cache->pages + slot * PAGE;
    if (cache->addresses[slot] != page)
        cache->addresses[slot] = memory_read(cache->source, page, bytes, PAGE) ? page : 0;
    return cache->addresses[slot] ? bytes : NULL;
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
    struct cache *cache = g_new(struct cache, 1);
    *cache = (struct cache){
        .reader = {cache_read},
        .source = source,
        .slots = pages,
        .addresses = g_new0(taddr, pages),
        .pages = g_malloc_n(pages, PAGE),
    };
    return &cache->reader;
}

void memory_cache_flush(struct memory *memory)
{
    struct cache *cache = (struct cache *)memory;
    memset(cache->addresses, 0, cache->slots * sizeof(taddr));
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
    struct cache *cache = (struct cache *)memory;
    if (!cache)
        return;
    g_clear_pointer(&cache->notes, g_hash_table_unref);
    g_free(cache->addresses);
    g_free(cache->pages);
    g_free(cache);
}
