// SPDX-License-Identifier: MIT
#include "unwind/overhead.h"

#include "runtime/sites.h"

enum {
    MAX_BODIES = 8192,
    READ_ATTEMPTS = 3, /* a copy is torn when the VM rewrites a call in the body just then */
};

/* A body that was switched off, or could not be read, may be otherwise a moment later. */
static const nanos doubt_lasts = 5 * SECOND;

struct span {
    uint32_t start, end;
    uint8_t size, original[MAX_EDIT_SIZE]; /* what an edit would change, at start - 1 */
};

struct entry {
    struct body body;
    nanos expires;
    bool known;
    guint count;
    struct span spans[];
};

struct overhead {
    const struct runtime *runtime;
    GHashTable *entries;
};

struct overhead *overhead_new(const struct runtime *runtime)
{
    struct overhead *overhead = g_new(struct overhead, 1);
    *overhead =
        (struct overhead){runtime, g_hash_table_new_full(body_hash, body_equal, g_free, NULL)};
    return overhead;
}

void overhead_free(struct overhead *overhead)
{
    if (!overhead)
        return;
    g_hash_table_unref(overhead->entries);
    g_free(overhead);
}

static bool find_sites(const struct runtime *runtime, const struct body *body, struct sites *sites)
{
    for (unsigned attempt = 0; attempt < READ_ATTEMPTS; attempt++) {
        auto_code struct code code = {0};
        if (runtime_describe(runtime, runtime_memory(runtime), body, &code))
            return runtime_find_sites(runtime, &code, SITE_ANY, sites);
    }
    return false;
}

static struct entry *decode(const struct runtime *runtime, const struct body *body)
{
    auto_sites struct sites sites = {0};
    bool known = find_sites(runtime, body, &sites);
    guint count = known ? sites.found->len : 0;

    struct entry *entry = g_malloc(sizeof *entry + count * sizeof(struct span));
    entry->body = *body;
    entry->known = known;
    entry->expires = known && !sites.silenced ? INT64_MAX : clock_now() + doubt_lasts;
    entry->count = count;
    for (guint i = 0; i < count; i++) {
        const struct site *site = &g_array_index(sites.found, struct site, i);
        /* An interrupt comes after the slow instruction, so a sample is for the one before its pc.
         */
        entry->spans[i] =
            (struct span){site->edit.offset + 1, site->end + 1, .size = site->edit.size};
        memcpy(entry->spans[i].original, site->edit.original, MAX_EDIT_SIZE);
    }
    return entry;
}

static int compare_offset(const void *key, const void *element)
{
    uint32_t offset = *(const uint32_t *)key;
    const struct span *span = element;
    return offset < span->start ? -1 : offset >= span->end;
}

/* The site may have been switched off since, and a jump then lands at its end. A target that has
 * exited is taken to have ended as it was last seen. */
static bool is_off(const struct runtime *runtime, const struct body *body, const struct span *span)
{
    uint8_t bytes[MAX_EDIT_SIZE];
    return memory_read(runtime_memory(runtime), body->code + span->start - 1, bytes, span->size) &&
           memcmp(bytes, span->original, span->size) != 0;
}

enum overhead_answer overhead_at(struct overhead *overhead, const struct body *body, taddr pc)
{
    if (!body->counted)
        return OVERHEAD_NO;
    struct entry *entry = g_hash_table_lookup(overhead->entries, body);
    if (!entry || (entry->expires != INT64_MAX && entry->expires < clock_now())) {
        if (g_hash_table_size(overhead->entries) >= MAX_BODIES)
            g_hash_table_remove_all(overhead->entries);
        entry = decode(overhead->runtime, body);
        g_hash_table_add(overhead->entries, entry);
    }
    if (!entry->known)
        return OVERHEAD_UNKNOWN;
    uint32_t offset = (uint32_t)(pc - body->code);
    const struct span *span =
        bsearch(&offset, entry->spans, entry->count, sizeof *span, compare_offset);
    return span && !is_off(overhead->runtime, body, span) ? OVERHEAD_YES : OVERHEAD_NO;
}
