#include "exporter/survey.h"

#include "patch/state.h"
#include "runtime/inspect.h"

enum {
    CACHE_PAGES = 64,
    MAX_REMEMBERED = 1 << 16 /* methods that have been deoptimised */
};

/* The VM keeps no total, only each method's count, which goes with the method's class. */
static uint64_t new_decompiles(GHashTable *known, const struct method_totals *totals)
{
    void *key = GSIZE_TO_POINTER(totals->method);
    unsigned before = GPOINTER_TO_UINT(g_hash_table_lookup(known, key));
    if (totals->decompiles <= before || (before == 0 && g_hash_table_size(known) >= MAX_REMEMBERED))
        return 0;
    g_hash_table_insert(known, key, GUINT_TO_POINTER(totals->decompiles));
    return totals->decompiles - before;
}

static void count_bodies(struct survey *survey, GHashTable *decompiles,
                         const struct runtime *runtime)
{
    g_autoptr(MemoryCache) cache = memory_cache_new(runtime_memory(runtime), CACHE_PAGES);
    g_autoptr(GArray) bodies = runtime_bodies(runtime, cache);
    g_autoptr(GArray) methods = g_array_new(FALSE, FALSE, sizeof(struct method_totals));
    for (guint i = 0; i < bodies->len; i++) {
        const struct body *body = &g_array_index(bodies, struct body, i);
        if (body->tier == TIER_INTERPRETER || body->tier >= TIER_COUNT || !body->entrant)
            continue;
        survey->bodies[body->tier]++;
        struct method_totals totals = {.method = body->method};
        g_array_append_val(methods, totals);
    }

    runtime_totals(runtime, cache, (struct method_totals *)methods->data, methods->len);
    for (guint i = 0; i < methods->len; i++)
        survey->deoptimisations +=
            new_decompiles(decompiles, &g_array_index(methods, struct method_totals, i));
}

static void count_patches(struct survey *survey, const struct runtime *runtime)
{
    g_autoptr(GHashTable) journal = state_read(runtime, NULL);
    survey->journal_read = journal != NULL;
    if (!journal)
        return;
    GHashTableIter entries;
    g_hash_table_iter_init(&entries, journal);
    for (void *entry; g_hash_table_iter_next(&entries, &entry, NULL);) {
        unsigned sites = entry_sites_off(entry, runtime);
        survey->patched_bodies += sites > 0;
        survey->patched_sites += sites;
    }
}

void survey_take(struct survey *survey, GHashTable *decompiles, const struct runtime *runtime)
{
    *survey = (struct survey){.taken = true, .deoptimisations = survey->deoptimisations};
    survey->knows_sites = !runtime->lacks[PART_SITES];
    survey->knows_deoptimisations = !runtime->lacks[PART_COUNTS];
    count_bodies(survey, decompiles, runtime);
    count_patches(survey, runtime);
}
