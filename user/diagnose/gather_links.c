// SPDX-License-Identifier: MIT
/* Looks closely at the calls and the throws that stand out in an observer's window. */
#include "diagnose/callees.h"
#include "diagnose/gather.h"
#include "runtime/inspect.h"

enum {
    HOT_CALLS = 64,
    HOT_THROWS = 8,
    CALLEE_SAMPLES = 20, /* which miss one of three equal callees once in 1,000 times */
    MAX_TARGETS = 2,     /* that the optimiser inlines at one call */
    SMALL_METHOD = 100   /* bytes; the call is then much of its cost */
};

static const double examined_share = 0.02; /* of the CPU time, for one call */

static int by_call_time(const void *a, const void *b)
{
    const struct call_link *left = a, *right = b;
    return (left->time < right->time) - (left->time > right->time);
}

static int by_throw_time(const void *a, const void *b)
{
    const struct throw_link *left = a, *right = b;
    return (left->time < right->time) - (left->time > right->time);
}

static GArray *sorted(GHashTable *table, guint element_size, GCompareFunc compare)
{
    GArray *array = g_array_new(FALSE, FALSE, element_size);
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, table);
    for (void *link; g_hash_table_iter_next(&iterator, &link, NULL);)
        g_array_append_vals(array, link, 1);
    g_array_sort(array, compare);
    return array;
}

/* The class of the receivers, if the method is small and tells it; else NULL. An inherited method
 * may serve many classes, but then the call would go through a dispatch stub. */
static char *class_met(struct observer *observer, taddr method, const struct method_limits *limits,
                       bool dispatches)
{
    struct method_totals totals = {.method = method};
    runtime_totals(observer->runtime, observer->memory, &totals, 1);
    if (!limits->bytecode_size || limits->bytecode_size > SMALL_METHOD || totals.loops.value ||
        limits->no_optimiser || (dispatches && !limits->of_one_class))
        return NULL;
    char *name = runtime_method_name(observer->runtime, observer->memory, method);
    if (name && strrchr(name, '.'))
        *strrchr(name, '.') = '\0';
    return name;
}

static void add_class(struct stale_call *stale, const struct profile_point *point, const char *name)
{
    for (guint i = 0; i < point->outcomes->len; i++) {
        const struct outcome *outcome = &g_array_index(point->outcomes, struct outcome, i);
        if (g_strcmp0(outcome->type, name) == 0)
            stale->profiled_share += (double)outcome->count.value / (double)point_passes(point);
    }
    g_autofree char *earlier = stale->classes;
    stale->classes = earlier ? g_strconcat(earlier, " and ", name, NULL) : g_strdup(name);
}

/* The optimiser inlines for two classes if the profile has no more, and for one that has 90%. */
static bool compare_with_profile(struct observer *observer, const struct callees *callees,
                                 bool dispatches, struct stale_call *stale)
{
    g_autoptr(MethodProfile) profile =
        runtime_profile(observer->runtime, observer->memory, stale->address);
    const struct profile_point *point = profile_point_at(profile, stale->bci);
    if (!point || !point->dynamic || point->other.value == 0)
        return false;
    for (size_t i = 0; i < MIN(callees->count, MAX_TARGETS); i++) {
        struct method_limits limits;
        health_method_limits(observer->reader, callees->top[i].method, &limits);
        g_autofree char *name = class_met(observer, callees->top[i].method, &limits, dispatches);
        if (!name)
            return false;
        add_class(stale, point, name);
        if (limits.is_trivial)
            stale->trivial_time += callees->top[i].small_time;
    }
    stale->line = point->line;
    return stale->profiled_share < 0.9;
}

static bool is_listed(const GArray *calls, guint end)
{
    const struct call_link *all = (const struct call_link *)calls->data;
    for (guint i = 0; i < end; i++)
        if (all[i].caller == all[end].caller && all[i].bci == all[end].bci)
            return true;
    return false;
}

static void examine_call(struct observer *observer, Locations *locations, const GArray *calls,
                         const struct call_link *call, struct evidence *evidence)
{
    struct callees callees = callees_of(calls, call->caller, call->bci);
    nanos met = callees_first_two(&callees);
    nanos dispatch = locations_get(locations, call->caller, call->bci, AMOUNT_DISPATCH);
    struct stale_call stale = {
        .address = call->caller,
        .bci = call->bci,
        .time = callees.top[0].small_time + callees.top[1].small_time + dispatch,
        .is_doubtful =
            evidence_share(evidence, met) * (double)evidence->samples.samples < CALLEE_SAMPLES,
    };
    if (evidence_share(evidence, stale.time) >= examined_share && callees.time - met <= met / 200 &&
        compare_with_profile(observer, &callees, dispatch > 0, &stale))
        stale.method = gather_name(observer, call->caller);
    if (stale.method)
        g_array_append_val(evidence->stale_calls, stale);
    else
        g_free(stale.classes);
}

static void gather_throws(const struct links *links, struct evidence *evidence)
{
    g_autoptr(GArray) throws = sorted(links->throws, sizeof(struct throw_link), by_throw_time);
    for (guint i = 0; i < throws->len; i++) {
        const struct throw_link *link = &g_array_index(throws, struct throw_link, i);
        evidence->throw_time += link->time;
        if (i >= HOT_THROWS)
            continue;
        struct hot_throw hot = {g_strdup(link->thrower->name), g_strdup(link->user->name),
                                (int)link->thrower->line, (int)link->user->line, link->time};
        g_array_append_val(evidence->throws, hot);
    }
}

/* Several bodies may inline one trap. */
static void find_traps(const struct links *links, GArray *methods)
{
    g_autoptr(GArray) traps = sorted(links->traps, sizeof(struct call_link), by_call_time);
    for (guint i = 0; i < methods->len; i++) {
        struct hot_method *method = &g_array_index(methods, struct hot_method, i);
        for (guint j = 0; j < traps->len && !method->trap_method; j++) {
            const struct call_link *trap = &g_array_index(traps, struct call_link, j);
            if (trap->root == method->address) {
                method->trap_method = trap->caller;
                method->trap_bci = trap->bci;
            }
        }
    }
}

void gather_links(struct observer *observer, Locations *locations, struct evidence *evidence)
{
    g_autoptr(Links) links = links_new();
    for (const GList *slice = observer->slices.head->next; slice; slice = slice->next)
        links_merge(links, ((const struct slice *)slice->data)->links);
    evidence->has_callers = links->has_callers;
    gather_throws(links, evidence);
    find_traps(links, evidence->methods);

    g_autoptr(GArray) calls = sorted(links->calls, sizeof(struct call_link), by_call_time);
    g_array_append_vals(evidence->links, calls->data, MIN(calls->len, HOT_CALLS));
    if (evidence->health.notes_calls) {
        gather_noted_calls(observer, locations, calls, evidence);
        return;
    }
    for (guint i = 0; i < evidence->links->len; i++)
        if (!is_listed(calls, i))
            examine_call(observer, locations, calls, &g_array_index(calls, struct call_link, i),
                         evidence);
}
