// SPDX-License-Identifier: MIT
#include "fix/exact.h"

#include "base/interrupt.h"
#include "base/log.h"
#include "base/text.h"
#include "observe/session.h"

enum {
    MAX_METHODS = 256,
    LEAST_SAMPLES = 50
};

static const nanos first_look = SECOND, later_look = 250 * MILLISECOND, patience = 60 * SECOND;
static const double slack = 0.02; /* of the samples */

struct exact {
    struct patcher *patcher;
    struct repairer *repairer;
};

struct look {
    GHashTable *hot;        /* method -> its samples in compiled code */
    unsigned samples, slow; /* the second: interpreted, or in code with counters */
};

static void on_sample(const struct observation *observation, void *context)
{
    struct look *look = context;
    const struct body *body = &observation->body;
    void *method = GSIZE_TO_POINTER(body->method);
    look->samples++;
    look->slow += observation->sample.category == CATEGORY_INTERPRETER || body->counted;
    if (body->address && body->tier != TIER_INTERPRETER)
        g_hash_table_insert(look->hot, method, (char *)g_hash_table_lookup(look->hot, method) + 1);
}

/* Returns the share of slow samples. A JVM that gets little CPU time is given longer. */
static double take_look(struct session *session, struct look *look, nanos duration)
{
    session_drain(session);
    look->samples = look->slow = 0;
    for (int i = 0; i < 4 && look->samples < LEAST_SAMPLES; i++)
        session_run(session, duration, clock_now() + duration);
    return (double)look->slow / MAX(look->samples, 1);
}

static int hottest_first(const void *a, const void *b, void *hot)
{
    const char *left = g_hash_table_lookup(hot, a), *right = g_hash_table_lookup(hot, b);
    return (left < right) - (left > right);
}

static GArray *hottest(GHashTable *hot)
{
    g_autoptr(GList) all = g_list_sort_with_data(g_hash_table_get_keys(hot), hottest_first, hot);
    GArray *methods = methods_new();
    for (const GList *at = all; at && methods->len < MAX_METHODS; at = at->next)
        methods_add(methods, GPOINTER_TO_SIZE(at->data));
    return methods;
}

static void await_recompiling(const struct runtime *runtime, struct session *session,
                              struct look *look, double slow_before)
{
    nanos end = clock_now() + patience;
    unsigned good = 0;
    while (good < 2 && clock_now() < end && !interrupt_requested() && target_alive(runtime->target))
        good = take_look(session, look, later_look) <= slow_before + slack ? good + 1 : 0;
    if (clock_now() >= end)
        log_warning("the JVM is still recompiling after %s, so the profile has more slow code than "
                    "it had",
                    duration_text(patience).text);
}

static bool recompile(struct repairer *repairer, GError **error)
{
    g_autoptr(GHashTable) hot = g_hash_table_new(NULL, NULL);
    struct look look = {.hot = hot};
    const struct session_options options = {{.interval = {.period = MILLISECOND, .rate = 4000},
                                             .detail = DETAIL_LEAF,
                                             .no_counter_sites = true,
                                             .latency = 20 * MILLISECOND},
                                            .handlers = {on_sample, NULL, &look}};
    g_autoptr(Session) session = session_open(&options, error);
    if (!session || !session_add(session, repairer->runtime, NULL, error))
        return false;
    double slow = take_look(session, &look, first_look);
    if (interrupt_requested())
        return fail(error, "it was interrupted");
    g_autoptr(GArray) wanted = hottest(hot);
    g_autoptr(GArray) methods = repairer_harmless(repairer, wanted, error);
    if (!methods || !repairer_load_helper(repairer, error) ||
        !repairer_set(repairer, STEP_EXACT_SCOPES, error))
        return false;
    log_info("recompiling %u hot method%s of JVM %d", methods->len, text_plural(methods->len),
             repairer->runtime->target->pid);
    if (!repairer_discard(repairer, methods, error))
        return false;
    repairer_warn(repairer, 0, "not be exact");
    await_recompiling(repairer->runtime, session, &look, slow);
    return true;
}

struct exact *exact_begin(const struct runtime *runtime, GError **error)
{
    const struct patcher_options options = {.max_pause = DEFAULT_MAX_PAUSE,
                                            .undo_may_stretch = true};
    struct patcher *patcher =
        runtime_may_repair(runtime, error) ? patcher_open(runtime, &options, error) : NULL;
    if (!patcher)
        return NULL;
    struct exact *exact = g_new(struct exact, 1);
    *exact = (struct exact){patcher, repairer_new(runtime, patcher, false)};
    if (repairer_unset(exact->repairer, STEP_EXACT_SCOPES, error) &&
        (repairer_is_set(exact->repairer, STEP_EXACT_SCOPES) || recompile(exact->repairer, error)))
        return exact;
    g_prefix_error(error, "cannot record exactly: ");
    g_autoptr(GError) left = NULL;
    if (!exact_end(exact, &left))
        log_warning("%s", left->message);
    return NULL;
}

bool exact_end(struct exact *exact, GError **error)
{
    bool undone = repairer_take_back(exact->repairer, 0, exact->repairer->made->len, error);
    repairer_free(exact->repairer);
    patcher_close(exact->patcher);
    g_free(exact);
    return undone;
}
