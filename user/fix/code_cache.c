// SPDX-License-Identifier: MIT
/* When its code cache is full, a JVM pauses its compilers until it has freed some code, which may
 * be never. Without flushing, it ends their threads for good. */
#include "diagnose/method_rule.h"
#include "fix/repair.h"

enum {
    MAX_COLD_METHODS = 256
};

static int by_worth(const void *a, const void *b, void *tiers)
{
    const struct body *left = a, *right = b;
    uint8_t optimised = ((const struct tiers *)tiers)->first_optimised;
    return (left->tier >= optimised) - (right->tier >= optimised)
               ?: (left->code_size < right->code_size) - (left->code_size > right->code_size);
}

/* The largest bodies that are cheap to make again, for an eighth of the cache. Once the JVM
 * compiles, it makes more room by itself. */
static GArray *choose_cold(const struct runtime *runtime, const struct evidence *evidence)
{
    g_autoptr(MemoryCache) cache = memory_cache_new(runtime_memory(runtime), 512);
    g_autoptr(GArray) bodies = runtime_bodies(runtime, cache);
    g_array_sort_with_data(bodies, by_worth, (void *)&evidence->tiers);
    g_autoptr(GArray) hot = methods_new(), cold = methods_new();
    for (guint i = 0; i < evidence->methods->len; i++)
        methods_add(hot, g_array_index(evidence->methods, struct hot_method, i).address);
    int64_t lacking = MAX(evidence->health.code.capacity / 8 - evidence->health.code.free, 1);
    for (guint i = 0; i < bodies->len && lacking > 0 && cold->len < MAX_COLD_METHODS; i++) {
        const struct body *body = &g_array_index(bodies, struct body, i);
        if (!body->entrant || body->tier == TIER_INTERPRETER || methods_have(hot, body->method) ||
            runtime_discard_risk(runtime, cache, body))
            continue;
        methods_add(cold, body->method);
        lacking -= body->code_size;
    }
    g_autoptr(GArray) kept = bodies_of(bodies, hot);
    return methods_sparing(runtime, cache, cold, kept);
}

static bool free_cold_code(struct repairer *repairer, const struct evidence *evidence,
                           struct treatment *treatment, GError **error)
{
    treatment->action = "free cold code, so that the JVM compiles again";
    g_autoptr(GArray) cold = choose_cold(repairer->runtime, evidence);
    return repairer_evict(repairer, cold, error) && repairer_reclaim(repairer, error);
}

/* A JVM that frees code in collections stops asking for them while flushing is off, until the next.
 */
static bool start_flushing(struct repairer *repairer, struct treatment *treatment, GError **error)
{
    treatment->action = "let the JVM free cold code, so that it keeps its compilers";
    treatment->lasting = STEP_FLUSH_CODE;
    treatment->prevents = true;
    if (!repairer_set(repairer, STEP_FLUSH_CODE, error))
        return false;
    g_autoptr(GError) why = NULL;
    if (runtime_collects_code(repairer->runtime) && !repairer_reclaim(repairer, &why))
        treatment->passed_over = g_strdup_printf(
            "no code is freed before the JVM next collects its whole heap, since %s", why->message);
    return true;
}

static bool make(struct repairer *repairer, const struct evidence *evidence,
                 struct treatment *treatment, GError **error)
{
    if (evidence->health.compiler_off)
        return fail(error, "its compiler threads have exited, and with the compiler switched on "
                           "again the application would wait for them");
    if (evidence->health.code.never_flushed)
        return start_flushing(repairer, treatment, error);
    return awaits_space(evidence)
               ? free_cold_code(repairer, evidence, treatment, error)
               : fail(error,
                      "the JVM frees what code it can already, so only a larger cache helps");
}

static nanos cost(const struct evidence *evidence, const struct treatment *treatment G_GNUC_UNUSED)
{
    return evidence_may_optimise(evidence)
               ? unoptimised_time(evidence, evidence->samples.category_time)
               : evidence->samples.category_time[CATEGORY_INTERPRETER];
}

/* A sweeper needs several rounds, which cost little. A failure shows in the verdict. */
static void go_on(struct repairer *repairer)
{
    if (!runtime_collects_code(repairer->runtime))
        repairer_reclaim(repairer, NULL);
}

const struct repair code_cache_repair = {"code-cache-full", true, make, cost,
                                         "in slow code",    go_on};
