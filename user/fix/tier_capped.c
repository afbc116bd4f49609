// SPDX-License-Identifier: MIT
/* Under a cap of tier 2 or 3, code counts for an optimiser that never comes. */
#include "diagnose/rules.h"
#include "fix/repair.h"

static nanos counted_time(const struct evidence *evidence, const nanos by_tier[TIER_COUNT])
{
    nanos time = 0;
    for (int tier = evidence->health.trivial_tier + 1; tier < evidence->tiers.first_optimised;
         tier++)
        time += by_tier[tier];
    return time;
}

/* Those of the methods that have a body with counters for a running loop. */
static GArray *with_counted_loops(const struct runtime *runtime, const GArray *methods)
{
    g_autoptr(MemoryCache) cache = memory_cache_new(runtime_memory(runtime), 512);
    g_autoptr(GArray) bodies = runtime_bodies(runtime, cache);
    GArray *found = methods_new();
    for (guint i = 0; i < bodies->len; i++) {
        const struct body *body = &g_array_index(bodies, struct body, i);
        if (body->osr && body->counted && body->entrant && methods_have(methods, body->method))
            methods_add(found, body->method);
    }
    return found;
}

/* The JVM recompiles each method when it is next hot. But it never replaces the body of a running
 * loop by one of a lower tier. */
static bool make(struct repairer *repairer, const struct evidence *evidence,
                 struct treatment *treatment, GError **error)
{
    if (!is_capped_with_counters(evidence))
        return fail(error,
                    "%s is not lifted in a running JVM: from JDK 11 on it has then started no "
                    "thread for the optimiser, and would crash or stop compiling",
                    evidence->health.capped_by);
    for (guint i = 0; i < evidence->methods->len; i++) {
        const struct hot_method *method = &g_array_index(evidence->methods, struct hot_method, i);
        if (is_worth_it(evidence, counted_time(evidence, method->tier_time)))
            methods_add(treatment->methods, method->address);
    }
    treatment->action = "lower the cap to tier 1, which has no counters";
    treatment->lasting = STEP_LOWER_CAP;
    if (!repairer_set(repairer, STEP_LOWER_CAP, error))
        return false;
    g_autoptr(GArray) loops = with_counted_loops(repairer->runtime, treatment->methods);
    g_autoptr(GError) why = NULL;
    if (!repairer_discard(repairer, loops, &why))
        treatment->passed_over =
            g_strdup_printf("running loops keep their counters, since %s", why->message);
    return true;
}

static nanos cost(const struct evidence *evidence, const struct treatment *treatment G_GNUC_UNUSED)
{
    return counted_time(evidence, evidence->samples.category_time);
}

const struct repair tier_capped_repair = {"tier-capped",           true, make, cost,
                                          "in code with counters", NULL};
