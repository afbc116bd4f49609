// SPDX-License-Identifier: MIT
#include "fix/stack_traces.h"

enum {
    CACHE_PAGES = 512
};

uint32_t stack_traces_mark(const struct runtime *runtime)
{
    g_autoptr(MemoryCache) cache = memory_cache_new(runtime_memory(runtime), CACHE_PAGES);
    g_autoptr(GArray) bodies = runtime_bodies(runtime, cache);
    uint32_t newest = 0;
    for (guint i = 0; i < bodies->len; i++)
        if (g_array_index(bodies, struct body, i).tier >= runtime->ops->tiers.first_optimised)
            newest = MAX(newest, g_array_index(bodies, struct body, i).id);
    return newest;
}

bool stack_traces_begin(struct repairer *repairer, GArray *methods, GError **error)
{
    if (!repairer_load_helper(repairer, error) || !repairer_set(repairer, STEP_KEEP_TRACES, error))
        return false;
    g_autoptr(MemoryCache) cache = memory_cache_new(runtime_memory(repairer->runtime), CACHE_PAGES);
    g_autoptr(GArray) bodies = runtime_traceless(repairer->runtime, cache, error);
    for (guint i = 0; bodies && i < bodies->len; i++)
        methods_add(methods, g_array_index(bodies, struct body, i).method);
    return bodies && repairer_discard(repairer, methods, error);
}

/* Each such exception now leaves the optimised code, and the JVM soon stops recompiling for that.
 * Those recompilations must not count towards its cutoffs. */
bool stack_traces_end(struct repairer *repairer, uint32_t mark, GError **error)
{
    if (!repairer_unset(repairer, STEP_KEEP_TRACES, error))
        return false;
    g_autoptr(MemoryCache) cache = memory_cache_new(runtime_memory(repairer->runtime), CACHE_PAGES);
    g_autoptr(GHashTable) throwers = runtime_throwers(repairer->runtime, cache);
    g_autoptr(GArray) all = runtime_bodies(repairer->runtime, cache);
    g_autoptr(GArray) bodies = runtime_inliners(repairer->runtime, cache, all, throwers);
    g_autoptr(GArray) methods = methods_new();
    for (guint i = 0; i < bodies->len; i++)
        if (g_array_index(bodies, struct body, i).id > mark)
            methods_add(methods, g_array_index(bodies, struct body, i).method);
    if (methods->len == 0)
        return true;

    g_autoptr(GArray) counted = g_array_copy(methods);
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, throwers);
    for (void *method; g_hash_table_iter_next(&iterator, &method, NULL);)
        methods_add(counted, GPOINTER_TO_SIZE(method));
    return repairer_change(repairer, STEPS(STEP_FORGIVE), counted, error) &&
           repairer_discard(repairer, methods, error);
}
