// SPDX-License-Identifier: MIT
#include "sources/counters/counters.h"

enum {
    CACHE_PAGES = 2048
};

static bool wants_details(const struct counters *counters)
{
    return counters->choice.patterns || counters->choice.method;
}

static void clear_method(void *element)
{
    struct counted_method *method = element;
    g_free(method->name);
    g_free(method->signature);
    method_profile_free(method->profile);
}

static bool matches(const struct counters *counters, struct memory *memory, taddr method)
{
    g_autofree char *name = runtime_method_name(counters->runtime, memory, method);
    g_autofree char *signature = runtime_method_signature(counters->runtime, memory, method);
    return name && patterns_match(counters->choice.patterns, name, signature);
}

/* The totals (struct method_totals) of the methods that the choice admits. */
static GArray *read_totals(const struct counters *counters, struct memory *memory)
{
    GArray *totals = g_array_new(FALSE, FALSE, sizeof(struct method_totals));
    struct method_totals one = {.method = counters->choice.method};
    if (one.method) {
        g_array_append_val(totals, one);
    } else {
        g_autoptr(GArray) loaded = runtime_methods(counters->runtime, memory);
        for (guint i = 0; i < loaded->len; i++) {
            one.method = g_array_index(loaded, taddr, i);
            if (!counters->choice.patterns || matches(counters, memory, one.method))
                g_array_append_val(totals, one);
        }
    }
    runtime_totals(counters->runtime, memory, (struct method_totals *)totals->data, totals->len);
    return totals;
}

static enum frozen frozen_by_tier(const struct method_totals *totals)
{
    uint8_t settled_tier = totals->counting == COUNTING_NOTHING ? totals->tier : 0;
    if (MAX(settled_tier, totals->osr_tier) == TIER_COUNT - 1)
        return FROZEN_OPTIMISED;
    return totals->counting == COUNTING_NOTHING ? FROZEN_UNCOUNTED : FROZEN_NOT;
}

static GArray *read_methods(const struct counters *counters)
{
    const struct runtime *runtime = counters->runtime;
    g_autoptr(MemoryCache) memory = memory_cache_new(runtime_memory(runtime), CACHE_PAGES);
    g_autoptr(GArray) all = read_totals(counters, memory);
    GArray *methods = g_array_new(FALSE, FALSE, sizeof(struct counted_method));
    g_array_set_clear_func(methods, clear_method);

    for (guint i = 0; i < all->len; i++) {
        const struct method_totals *totals = &g_array_index(all, struct method_totals, i);
        if (!wants_details(counters) && !totals->invocations.words[0].address && !totals->tier)
            continue;
        struct counted_method method = {
            .name = runtime_method_name(runtime, memory, totals->method),
            .totals = *totals,
            .frozen = frozen_by_tier(totals),
        };
        if (!method.name)
            continue;
        method.signature = runtime_method_signature(runtime, memory, totals->method);
        if (wants_details(counters))
            method.profile = runtime_profile(runtime, memory, totals->method);
        g_array_append_val(methods, method);
    }
    return methods;
}

static bool follow(struct rates *rates, const struct counted_method *method)
{
    const GArray *words = method->profile ? method->profile->words : NULL;
    for (guint i = 0; words && i < words->len; i++)
        if (!rates_follow(rates, g_array_index(words, taddr, i), 0))
            return false;
    return rates_follow_total(rates, &method->totals.invocations) &&
           rates_follow_total(rates, &method->totals.loops);
}

static bool start(struct counters *counters, GError **error)
{
    if (!target_check_alive(counters->runtime->target, error))
        return false;
    if (counters->choice.patterns &&
        !patterns_check(counters->choice.patterns, "loaded method", error))
        return false;
    for (guint i = 0; i < counters->methods->len; i++)
        if (!follow(counters->rates, &g_array_index(counters->methods, struct counted_method, i)))
            return fail(error, "that is more than %d counts to follow; name fewer methods",
                        SWEEP_MAX_WORDS);
    return rates_sweep(counters->rates, error);
}

struct counters *counters_start(const struct runtime *runtime, struct sweeper *sweeper,
                                struct counters_choice choice, GError **error)
{
    if (!runtime_knows(runtime, PART_COUNTS, error))
        return NULL;
    g_autoptr(Counters) counters = g_new(struct counters, 1);
    *counters = (struct counters){
        .runtime = runtime,
        .choice = choice,
        .patched = patched_new(runtime),
        .rates = rates_new(sweeper, runtime->target),
    };
    counters->methods = read_methods(counters);
    return start(counters, error) ? g_steal_pointer(&counters) : NULL;
}

void counters_free(struct counters *counters)
{
    if (!counters)
        return;
    rates_free(counters->rates);
    patched_free(counters->patched);
    g_array_unref(counters->methods);
    g_free(counters);
}

static int busiest_first(const void *a, const void *b)
{
    const struct counted_method *left = a, *right = b;
    double faster =
        (left->invocation_rate + left->loop_rate) - (right->invocation_rate + right->loop_rate);
    if (faster != 0)
        return faster > 0 ? -1 : 1;
    uint64_t left_count = left->totals.invocations.value + left->totals.loops.value;
    uint64_t right_count = right->totals.invocations.value + right->totals.loops.value;
    if (left_count != right_count)
        return left_count > right_count ? -1 : 1;
    return strcmp(left->name, right->name);
}

static void mark_patched(const struct counters *counters, GArray *methods)
{
    patched_refresh(counters->patched);
    for (guint i = 0; i < methods->len; i++) {
        struct counted_method *method = &g_array_index(methods, struct counted_method, i);
        if (!method->frozen && patched_method(counters->patched, method->totals.method))
            method->frozen = FROZEN_PATCHED;
    }
}

bool counters_read(struct counters *counters, GError **error)
{
    g_autoptr(GArray) fresh = read_methods(counters);
    mark_patched(counters, fresh);
    bool alive = target_check_alive(counters->runtime->target, error);
    if (alive) {
        g_array_unref(counters->methods);
        counters->methods = g_steal_pointer(&fresh);
    }
    for (guint i = 0; i < counters->methods->len; i++) {
        struct counted_method *method = &g_array_index(counters->methods, struct counted_method, i);
        method->invocation_rate = rates_of_total(counters->rates, &method->totals.invocations);
        method->loop_rate = rates_of_total(counters->rates, &method->totals.loops);
    }
    g_array_sort(counters->methods, busiest_first);
    return alive;
}
