// SPDX-License-Identifier: MIT
#include "tune/choose.h"

/* A cold body's profile hardly moves, so one that is not ready is not read again at once. */
static const nanos cold_retry_time = 60 * SECOND, hot_retry_time = 2 * SECOND;

struct candidate {
    struct tracked_body *tracked;
    enum decision decision;
};

static uint64_t count_of(const struct tracked_body *tracked)
{
    return (uint64_t)tracked->calls + tracked->loops;
}

static char *reason_for(const struct body_table *table, const struct choice *choice,
                        struct candidate candidate)
{
    uint64_t count = count_of(candidate.tracked);
    switch (candidate.decision) {
    case DECIDE_PROMOTE:
        return g_strdup_printf("hot (count %lu), and the optimiser has room", count);
    case DECIDE_OFF_HOT:
        return g_strdup_printf("hot (count %lu), and %s", count, choice->why_no_room);
    case DECIDE_OFF_COLD:
        return g_strdup_printf(
            "cold (count %lu) after %s of CPU time", count,
            duration_text(body_table_cpu_time(table) - candidate.tracked->born).text);
    case DECIDE_ON_ROOM:
        return g_strdup("the optimiser has room again");
    case DECIDE_ON_WARM:
        return g_strdup("samples show it warming up");
    case DECIDE_ON_NEEDED:
        return g_strdup("the optimiser needs its counts again");
    case DECIDE_ON_HALF:
        return g_strdup("its last switch was cut short");
    default:
        return g_strdup("the JVM has freed it");
    }
}

/* Forgetting a body that is off takes a change too, which finds it gone and clears the journal. */
static enum action action_for(enum decision decision)
{
    if (decision == DECIDE_PROMOTE)
        return ACTION_PROMOTE;
    return decision == DECIDE_OFF_HOT || decision == DECIDE_OFF_COLD ? ACTION_OFF : ACTION_ON;
}

struct lists {
    GArray *now, *cold, *hot; /* struct candidate */
    GPtrArray *finished;      /* struct tracked_body */
    nanos longest_wait;       /* of the cold */
};

static void sort_into(struct lists *lists, struct candidate candidate, nanos now)
{
    struct tracked_body *tracked = candidate.tracked;
    tracked->wanted_since = candidate.decision == DECIDE_KEEP ? 0 : tracked->wanted_since ?: now;
    if (candidate.decision == DECIDE_FORGET && !tracked->off) {
        g_ptr_array_add(lists->finished, tracked);
    } else if (candidate.decision == DECIDE_KEEP || now < tracked->not_before) {
        return;
    } else if (candidate.decision == DECIDE_OFF_COLD) {
        g_array_append_val(lists->cold, candidate);
        lists->longest_wait = MAX(lists->longest_wait, now - tracked->wanted_since);
    } else {
        g_array_append_val(candidate.decision == DECIDE_PROMOTE ? lists->hot : lists->now,
                           candidate);
    }
}

static int hottest_first(const void *a, const void *b)
{
    const struct tracked_body *left = ((const struct candidate *)a)->tracked;
    const struct tracked_body *right = ((const struct candidate *)b)->tracked;
    if (left->samples != right->samples)
        return right->samples - left->samples;
    return (count_of(left) < count_of(right)) - (count_of(left) > count_of(right));
}

static int longest_waiting_first(const void *a, const void *b)
{
    nanos left = ((const struct candidate *)a)->tracked->wanted_since;
    nanos right = ((const struct candidate *)b)->tracked->wanted_since;
    return left == right ? hottest_first(a, b) : left < right ? -1 : 1;
}

/* The profile is read only of a body that would otherwise go off, or that runs while it is off: a
 * deoptimisation elsewhere may have sent its method back to profiling. */
static enum decision decide(const struct body_table *table, const struct choice *choice,
                            struct memory *memory, struct tracked_body *tracked)
{
    struct body_facts facts = body_table_facts(table, tracked, choice->now);
    enum decision decision = policy_decide(choice->policy, &choice->situation, &facts);
    bool cold = decision == DECIDE_OFF_COLD;
    bool running_off = decision == DECIDE_KEEP && facts.off && facts.sampled && !facts.replaced;
    if (!cold && decision != DECIDE_OFF_HOT && !running_off)
        return decision;
    nanos wait = cold ? cold_retry_time : hot_retry_time;
    if (choice->now < tracked->not_before ||
        (tracked->kept_at && choice->now - tracked->kept_at < wait))
        return DECIDE_KEEP;
    bool may =
        policy_may_freeze(decision, runtime_freezing(choice->runtime, memory, &tracked->body));
    if (may != running_off)
        return may ? decision : DECIDE_ON_NEEDED;
    tracked->kept_at = choice->now;
    return DECIDE_KEEP;
}

static GArray *candidates(struct body_table *table, const struct choice *choice,
                          struct memory *memory)
{
    GArray *chosen = g_array_new(FALSE, FALSE, sizeof(struct candidate));
    g_autoptr(GArray) cold = g_array_new(FALSE, FALSE, sizeof(struct candidate));
    g_autoptr(GArray) hot = g_array_new(FALSE, FALSE, sizeof(struct candidate));
    g_autoptr(GPtrArray) finished = g_ptr_array_new();
    struct lists lists = {chosen, cold, hot, finished, 0};

    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, body_table_all(table));
    for (struct tracked_body *tracked;
         g_hash_table_iter_next(&iterator, (void **)&tracked, NULL);) {
        enum decision decision = decide(table, choice, memory, tracked);
        sort_into(&lists, (struct candidate){tracked, decision}, choice->now);
    }
    for (guint i = 0; i < finished->len; i++)
        body_table_remove(table, finished->pdata[i]);

    if (policy_flushes(choice->policy, cold->len, lists.longest_wait))
        g_array_append_vals(chosen, cold->data, cold->len);
    g_array_sort(hot, hottest_first);
    g_array_append_vals(chosen, hot->data, MIN(hot->len, choice->request_room));
    g_array_sort(chosen, longest_waiting_first);
    return g_array_set_size(chosen, MIN(chosen->len, MAX_BATCH));
}

GPtrArray *choose_changes(struct body_table *table, const struct choice *choice)
{
    g_autoptr(MemoryCache) cache = memory_cache_new(runtime_memory(choice->runtime), 64);
    g_autoptr(GArray) chosen = candidates(table, choice, cache);
    GPtrArray *changes = change_list_new();
    for (guint i = 0; i < chosen->len; i++) {
        struct candidate candidate = g_array_index(chosen, struct candidate, i);
        struct tracked_body *tracked = candidate.tracked;
        g_autofree char *reason = reason_for(table, choice, candidate);
        g_autofree char *name =
            tracked->gone ? NULL
                          : runtime_method_name(choice->runtime, cache, tracked->body.method);
        g_ptr_array_add(changes,
                        change_new(action_for(candidate.decision), &tracked->body, name, reason));
        if (!tracked->off)
            tracked->off_for_room = candidate.decision == DECIDE_OFF_HOT;
    }
    return changes;
}
