// SPDX-License-Identifier: MIT
/*
 * Judges calls from samples alone, for a VM whose profile is not read. Such a VM spends time in
 * dispatch even for one class, so the callees that were sampled must show how many there are.
 */
#include "diagnose/callees.h"
#include "diagnose/gather.h"

enum {
    /* One brief callee may get an eighth of the samples of another that runs as often. */
    LEAST_CALLEE_SAMPLES = 100,
    LEAST_THIRD_SAMPLES = 3,
};

static const double examined_share = 0.02; /* of the CPU time, for one call */

static nanos time_of(const struct evidence *evidence, int64_t samples)
{
    return samples * evidence->samples.value / (int64_t)MAX(evidence->samples.samples, 1);
}

static bool are_many(const struct evidence *evidence, const struct callees *callees)
{
    nanos rest = callees->time - callees_first_two(callees);
    return rest >= MAX(callees->time / 20, time_of(evidence, LEAST_THIRD_SAMPLES));
}

static char *names_of(struct observer *observer, const struct callees *callees)
{
    GString *names = g_string_new(NULL);
    for (size_t i = 0; i < callees->count; i++) {
        g_autofree char *name = gather_name(observer, callees->top[i].method);
        g_string_append_printf(names, "%s%s", i ? ", " : "", name ?: "?");
    }
    return g_string_free(names, FALSE);
}

/* Two callees and an inlined method may be many too, but that one gives no samples. */
static void keep_many(struct observer *observer, Locations *locations, const GArray *calls,
                      struct evidence *evidence)
{
    for (guint i = evidence->calls->len; i-- > 0;) {
        struct hot_spot *spot = &g_array_index(evidence->calls, struct hot_spot, i);
        struct callees callees = callees_of(calls, spot->address, spot->bci);
        bool many = are_many(evidence, &callees);
        bool may_be_many = many || callees.count == 0 ||
                           (callees.count > 1 && locations_get(locations, spot->address, spot->bci,
                                                               AMOUNT_SIGNS + SIGN_PAST_GUARD));
        nanos dispatch = locations_get(locations, spot->address, spot->bci, AMOUNT_DISPATCH);
        if (may_be_many && evidence_share(evidence, dispatch + callees.time) >= examined_share) {
            g_free(evidence->polymorphic);
            evidence->polymorphic = g_strdup(spot->method);
        }
        g_free(spot->receivers);
        spot->receivers = many ? names_of(observer, &callees) : NULL;
        if (!many)
            g_array_remove_index(evidence->calls, i);
    }
}

/*
 * Whether its code expects a method that it has not met in all this time. That cannot be told of an
 * inlined one. Not even the registers at its guard show it: where two classes take turns, an
 * instruction may be sampled for only one of them.
 */
static bool is_proven(const struct evidence *evidence, const struct callees *callees,
                      const int64_t signs[CALL_SIGNS])
{
    nanos unforeseen = signs[SIGN_UNFORESEEN];
    return callees->count == 1 && !signs[SIGN_PAST_GUARD] &&
           unforeseen >= MAX(time_of(evidence, LEAST_CALLEE_SAMPLES), callees->time / 10 * 9);
}

static void examine_stale(struct observer *observer, const struct location *location,
                          const GArray *calls, struct evidence *evidence)
{
    const int64_t *signs = location->amounts + AMOUNT_SIGNS;
    nanos brief = signs[SIGN_FORESEEN] + signs[SIGN_UNFORESEEN] + signs[SIGN_PAST_GUARD];
    struct stale_call stale = {
        .address = location->method,
        .bci = location->bci,
        .time = signs[SIGN_DISPATCHING] + brief,
    };
    if (brief == 0 || evidence_share(evidence, stale.time) < examined_share)
        return;
    struct callees callees = callees_of(calls, location->method, location->bci);
    stale.method = are_many(evidence, &callees) ? NULL : gather_name(observer, location->method);
    if (!stale.method)
        return;
    stale.is_doubtful = !is_proven(evidence, &callees, signs);
    stale.classes = names_of(observer, &callees);
    stale.line = health_line(observer->reader, location->method, location->bci);
    g_array_append_val(evidence->stale_calls, stale);
}

static int by_call_time(const void *a, const void *b)
{
    const struct stale_call *left = a, *right = b;
    return (left->time < right->time) - (left->time > right->time);
}

void gather_noted_calls(struct observer *observer, Locations *locations, const GArray *calls,
                        struct evidence *evidence)
{
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, locations);
    for (void *location; g_hash_table_iter_next(&iterator, &location, NULL);)
        examine_stale(observer, location, calls, evidence);
    g_array_sort(evidence->stale_calls, by_call_time);
    keep_many(observer, locations, calls, evidence);
}
