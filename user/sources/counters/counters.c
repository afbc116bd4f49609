// SPDX-License-Identifier: MIT
#include "sources/counters/counters.h"

enum {
    CACHE_PAGES = 2048,
    BATCH = 8192 /* methods */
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

/* The methods (taddr) that the choice admits. */
static GArray *choose_methods(const struct counters *counters, struct memory *memory)
{
    if (counters->choice.method)
        return g_array_append_val(g_array_new(FALSE, FALSE, sizeof(taddr)),
                                  counters->choice.method);
    GArray *loaded = runtime_methods(counters->runtime, memory);
    guint kept = 0;
    for (guint i = 0; i < loaded->len; i++) {
        taddr method = g_array_index(loaded, taddr, i);
        if (!counters->choice.patterns || matches(counters, memory, method))
            g_array_index(loaded, taddr, kept++) = method;
    }
    return g_array_set_size(loaded, kept);
}

static enum frozen frozen_by_tier(const struct method_totals *totals)
{
    uint8_t settled_tier = totals->counting == COUNTING_NOTHING ? totals->tier : 0;
    if (MAX(settled_tier, totals->osr_tier) == TIER_COUNT - 1)
        return FROZEN_OPTIMISED;
    return totals->counting == COUNTING_NOTHING ? FROZEN_UNCOUNTED : FROZEN_NOT;
}

/* Appends those from `first` on, up to a batch, without their profiles. */
static void read_batch(const struct counters *counters, struct memory *memory, const GArray *chosen,
                       guint first, GArray *methods)
{
    const struct runtime *runtime = counters->runtime;
    guint count = MIN(chosen->len - first, BATCH);
    g_autofree struct method_totals *batch = g_new0(struct method_totals, count);
    for (guint i = 0; i < count; i++)
        batch[i].method = g_array_index(chosen, taddr, first + i);
    runtime_totals(runtime, memory, batch, count);

    for (const struct method_totals *totals = batch; totals < batch + count; totals++) {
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
        g_array_append_val(methods, method);
    }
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
    return !left->totals.tier - !right->totals.tier ?: strcmp(left->name, right->name);
}

static void rank(const struct counters *counters, GArray *methods)
{
    for (guint i = 0; i < methods->len; i++) {
        struct counted_method *method = &g_array_index(methods, struct counted_method, i);
        method->invocation_rate = rates_of_total(counters->rates, &method->totals.invocations);
        method->loop_rate = rates_of_total(counters->rates, &method->totals.loops);
    }
    g_array_sort(methods, busiest_first);
}

static void keep_busiest(const struct counters *counters, GArray *methods,
                         struct left_out *left_out)
{
    rank(counters, methods);
    for (guint i = (guint)counters->choice.most; i < methods->len; i++) {
        left_out->all++;
        left_out->idle += !has_counts(&g_array_index(methods, struct counted_method, i));
    }
    g_array_set_size(methods, MIN(methods->len, (guint)counters->choice.most));
}

/* With `left_out`, no more are kept than the choice says. */
static GArray *read_methods(const struct counters *counters, struct memory *memory,
                            struct left_out *left_out)
{
    g_autoptr(GArray) chosen = choose_methods(counters, memory);
    GArray *methods = g_array_new(FALSE, FALSE, sizeof(struct counted_method));
    g_array_set_clear_func(methods, clear_method);
    for (guint first = 0; first < chosen->len; first += BATCH) {
        read_batch(counters, memory, chosen, first, methods);
        if (left_out && counters->choice.most)
            keep_busiest(counters, methods, left_out);
    }
    return methods;
}

static bool keeps_profile(const struct counters *counters, size_t rank)
{
    return wants_details(counters) && rank < (counters->choice.most ?: SIZE_MAX);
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

/* Any method may turn out to be the busiest, so the words of all are followed. The profiles that
 * are kept here serve only if the target exits. */
static bool follow_all(struct counters *counters, struct memory *memory)
{
    g_array_sort(counters->methods, busiest_first);
    for (guint i = 0; i < counters->methods->len; i++) {
        struct counted_method *method = &g_array_index(counters->methods, struct counted_method, i);
        if (wants_details(counters))
            method->profile = runtime_profile(counters->runtime, memory, method->totals.method);
        if (!follow(counters->rates, method))
            return false;
        if (!keeps_profile(counters, i))
            g_clear_pointer(&method->profile, method_profile_free);
    }
    return true;
}

static bool start(struct counters *counters, GError **error)
{
    g_autoptr(MemoryCache) memory =
        memory_cache_new(runtime_memory(counters->runtime), CACHE_PAGES);
    counters->methods = read_methods(counters, memory, NULL);
    bool followed = follow_all(counters, memory);
    if (!target_check_alive(counters->runtime->target, error))
        return false;
    if (counters->choice.patterns &&
        !patterns_check(counters->choice.patterns, "loaded method", error))
        return false;
    if (!followed)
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
    g_autoptr(MemoryCache) memory =
        memory_cache_new(runtime_memory(counters->runtime), CACHE_PAGES);
    struct left_out left_out = {0};
    g_autoptr(GArray) fresh = read_methods(counters, memory, &left_out);
    mark_patched(counters, fresh);
    rank(counters, fresh);
    for (guint i = 0; i < fresh->len && keeps_profile(counters, i); i++) {
        struct counted_method *method = &g_array_index(fresh, struct counted_method, i);
        method->profile = runtime_profile(counters->runtime, memory, method->totals.method);
    }
    if (!target_check_alive(counters->runtime->target, error)) {
        rank(counters, counters->methods);
        return false;
    }
    g_array_unref(counters->methods);
    counters->methods = g_steal_pointer(&fresh);
    counters->left_out = left_out;
    return true;
}
