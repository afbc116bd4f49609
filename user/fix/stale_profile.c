// SPDX-License-Identifier: MIT
/* A call that was compiled for classes that it no longer meets. */
#include "diagnose/rules.h"
#include "fix/repair.h"

static void add_call(const struct evidence *evidence, const struct stale_call *stale,
                     struct treatment *treatment)
{
    methods_add(treatment->methods, stale->address);
    for (guint i = 0; i < evidence->links->len; i++) {
        const struct call_link *call = &g_array_index(evidence->links, struct call_link, i);
        if (call->caller == stale->address && call->bci == stale->bci &&
            !methods_have(treatment->methods, call->root))
            methods_add(treatment->others, call->root);
    }
}

static GArray *inliners_of(const struct runtime *runtime, struct memory *memory,
                           const GArray *bodies, taddr method)
{
    g_autoptr(GHashTable) set = g_hash_table_new(NULL, NULL);
    g_hash_table_add(set, GSIZE_TO_POINTER(method));
    return runtime_inliners(runtime, memory, bodies, set);
}

/* A method between a hot body's own and the one with the call may have a body too, which no sample
 * shows. The calls would go there next, and never be profiled. */
static void add_between(const struct runtime *runtime, struct treatment *treatment)
{
    g_autoptr(MemoryCache) cache = memory_cache_new(runtime_memory(runtime), 512);
    g_autoptr(GArray) bodies = runtime_bodies(runtime, cache);
    g_autoptr(GArray) hot = bodies_of(bodies, treatment->others);
    for (guint i = 0; i < treatment->methods->len; i++) {
        g_autoptr(GArray) inliners =
            inliners_of(runtime, cache, bodies, g_array_index(treatment->methods, taddr, i));
        for (guint j = 0; j < inliners->len; j++) {
            taddr method = g_array_index(inliners, struct body, j).method;
            g_autoptr(GArray) above = inliners_of(runtime, cache, hot, method);
            if (above->len > 0 && !methods_have(treatment->methods, method))
                methods_add(treatment->others, method);
        }
    }
}

/* Those that inline it go back to counting too. Otherwise they would be optimised again at once,
 * from a profile that is still empty, and stay so. */
static bool make(struct repairer *repairer, const struct evidence *evidence,
                 struct treatment *treatment, GError **error)
{
    for (guint i = 0; i < evidence->stale_calls->len; i++) {
        const struct stale_call *call = &g_array_index(evidence->stale_calls, struct stale_call, i);
        if (is_stale(evidence, call))
            add_call(evidence, call, treatment);
    }
    add_between(repairer->runtime, treatment);
    treatment->action = "have calls profiled and compiled anew";
    g_autoptr(GArray) all = treatment_all(treatment);
    return repairer_check_room(repairer, error) && repairer_load_helper(repairer, error) &&
           repairer_may_discard(repairer, all, error) &&
           repairer_change(repairer, STEPS(STEP_REPROFILE), treatment->others, error) &&
           repairer_change(repairer, STEPS(STEP_RESET), treatment->methods, error) &&
           repairer_discard(repairer, all, error);
}

static nanos cost(const struct evidence *evidence, const struct treatment *treatment)
{
    nanos time = treatment_slow_time(evidence, treatment);
    for (guint i = 0; i < evidence->links->len; i++) {
        const struct call_link *call = &g_array_index(evidence->links, struct call_link, i);
        time += methods_have(treatment->methods, call->caller) ? call->small_time : 0;
    }
    for (guint i = 0; i < evidence->calls->len; i++) {
        const struct hot_spot *spot = &g_array_index(evidence->calls, struct hot_spot, i);
        if (methods_have(treatment->methods, spot->address))
            time += (nanos)(spot->amount * (double)evidence->length);
    }
    return time;
}

const struct repair stale_profile_repair = {
    "stale-profile", false, make, cost, "in calls that are not inlined", NULL};
