// SPDX-License-Identifier: MIT
#include "exporter/code_stats.h"

#include "patch/state.h"
#include "runtime/inspect.h"

enum {
    CACHE_PAGES = 64,
    MAX_REMEMBERED = 1 << 16 /* methods that have been deoptimised */
};

/* The VM keeps no total, only each method's count, which goes with the method's class. */
static unsigned new_decompiles(GHashTable *known, const struct method_totals *totals)
{
    void *key = GSIZE_TO_POINTER(totals->method);
    unsigned before = GPOINTER_TO_UINT(g_hash_table_lookup(known, key));
    if (totals->decompiles <= before || (before == 0 && g_hash_table_size(known) >= MAX_REMEMBERED))
        return 0;
    g_hash_table_insert(known, key, GUINT_TO_POINTER(totals->decompiles));
    return totals->decompiles - before;
}

static void count_bodies(struct code_stats *stats, GHashTable *decompiles,
                         const struct runtime *runtime)
{
    g_autoptr(MemoryCache) cache = memory_cache_new(runtime_memory(runtime), CACHE_PAGES);
    g_autoptr(GArray) bodies = runtime_bodies(runtime, cache);
    g_autoptr(GArray) methods = g_array_new(FALSE, FALSE, sizeof(struct method_totals));
    for (guint i = 0; i < bodies->len; i++) {
        const struct body *body = &g_array_index(bodies, struct body, i);
        if (body->tier == TIER_INTERPRETER || body->tier >= TIER_COUNT || !body->entrant)
            continue;
        stats->bodies[body->tier]++;
        struct method_totals totals = {.method = body->method};
        g_array_append_val(methods, totals);
    }

    runtime_totals(runtime, cache, (struct method_totals *)methods->data, methods->len);
    for (guint i = 0; i < methods->len; i++)
        stats->deoptimisations +=
            new_decompiles(decompiles, &g_array_index(methods, struct method_totals, i));
}

static void count_patches(struct code_stats *stats, const struct runtime *runtime)
{
    g_autoptr(GHashTable) journal = state_read(runtime, NULL);
    stats->patched_bodies = stats->patched_sites = journal ? 0 : HEALTH_UNKNOWN;
    if (!journal)
        return;
    GHashTableIter entries;
    g_hash_table_iter_init(&entries, journal);
    for (void *entry; g_hash_table_iter_next(&entries, &entry, NULL);) {
        unsigned sites = entry_sites_off(entry, runtime);
        stats->patched_bodies += sites > 0;
        stats->patched_sites += sites;
    }
}

void code_stats_update(struct code_stats *stats, GHashTable *decompiles,
                       const struct runtime *runtime)
{
    *stats = (struct code_stats){.deoptimisations = MAX(stats->deoptimisations, 0)};
    count_bodies(stats, decompiles, runtime);
    count_patches(stats, runtime);
    if (runtime->lacks[PART_COUNTS])
        stats->deoptimisations = HEALTH_UNKNOWN;
}
