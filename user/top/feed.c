// SPDX-License-Identifier: MIT
#include "top/feed.h"

#include "observe/scanner.h"
#include "report/counters.h"
#include "top/activity.h"

#define DISCOVERY_PERIOD (5 * SECOND)
/* A method that is first sampled this shortly before a snapshot has no rate in it. */
#define FOLLOW_PERIOD (RATES_PERIOD / 2)

struct feed {
    struct session *session;
    struct sweeper *sweeper;
    GTree *jvms;      /* pid -> struct activity */
    Scanner *scanner; /* NULL if it was given one JVM */
    nanos next_discovery, next_follow;

    pid_t focus;
    taddr method;
    struct counters *counters; /* of that method */
};

static int by_pid(const void *a, const void *b, void *unused)
{
    (void)unused;
    return GPOINTER_TO_INT(a) - GPOINTER_TO_INT(b);
}

static struct activity *find(const struct feed *feed, pid_t pid)
{
    return g_tree_lookup(feed->jvms, GINT_TO_POINTER(pid));
}

/* Takes over the runtime. */
static bool add(struct feed *feed, struct runtime *runtime, GError **error)
{
    struct activity *activity = activity_new(runtime, feed->sweeper);
    const struct profiler_handlers handlers = {activity_add_sample, activity_add_loss, activity};
    if (!session_add(feed->session, runtime, &handlers, error)) {
        activity_free(activity);
        return false;
    }
    g_tree_insert(feed->jvms, GINT_TO_POINTER(runtime->target->pid), activity);
    return true;
}

static void forget(struct feed *feed, pid_t pid)
{
    if (pid == feed->focus)
        feed_focus(feed, 0, 0);
    session_remove(feed->session, pid);
    g_tree_remove(feed->jvms, GINT_TO_POINTER(pid));
}

/* A JVM that cannot be opened, as while it starts, is tried again later. */
static void discover(struct feed *feed)
{
    g_autoptr(GArray) pids = scanner_scan(feed->scanner);
    for (guint i = 0; i < pids->len; i++) {
        pid_t pid = g_array_index(pids, pid_t, i);
        struct runtime *runtime = find(feed, pid) ? NULL : runtime_open(pid, NULL);
        if (runtime)
            add(feed, runtime, NULL);
    }
    feed->next_discovery = clock_now() + DISCOVERY_PERIOD;
}

struct feed *feed_open(struct session *session, struct sweeper *sweeper, struct runtime *only,
                       GError **error)
{
    g_autoptr(Feed) feed = g_new(struct feed, 1);
    *feed = (struct feed){
        .session = session,
        .sweeper = sweeper,
        .jvms = g_tree_new_full(by_pid, NULL, NULL, activity_free),
        .scanner = only ? NULL : scanner_new(),
        .focus = only ? only->target->pid : 0,
        .next_follow = clock_now() + FOLLOW_PERIOD,
    };
    if (!only)
        discover(feed);
    return !only || add(feed, only, error) ? g_steal_pointer(&feed) : NULL;
}

void feed_close(struct feed *feed)
{
    if (!feed)
        return;
    while (g_tree_nnodes(feed->jvms))
        forget(feed, GPOINTER_TO_INT(g_tree_node_key(g_tree_node_first(feed->jvms))));
    g_tree_unref(feed->jvms);
    g_clear_pointer(&feed->scanner, g_hash_table_unref);
    g_free(feed);
}

void feed_show_threads(struct feed *feed, bool shown)
{
    struct activity *activity = find(feed, feed->focus);
    if (activity)
        activity_show_threads(activity, shown);
}

void feed_focus(struct feed *feed, pid_t pid, taddr method)
{
    if (pid == feed->focus && method == feed->method)
        return;
    if (pid != feed->focus)
        feed_show_threads(feed, false);
    feed->focus = pid;
    feed->method = method;
    feed->next_follow = 0;
    g_clear_pointer(&feed->counters, counters_free);
    const struct activity *activity = find(feed, pid);
    if (activity && method)
        feed->counters = counters_start(activity->runtime, feed->sweeper,
                                        (struct counters_choice){.method = method}, NULL);
}

static void follow(struct feed *feed)
{
    struct activity *activity = find(feed, feed->focus);
    if (activity)
        activity_follow(activity);
    if (feed->counters)
        rates_sweep(feed->counters->rates, NULL);
    feed->next_follow = clock_now() + FOLLOW_PERIOD;
}

bool feed_ended(const struct feed *feed)
{
    if (feed->scanner)
        return false;
    const struct activity *only = find(feed, feed->focus);
    return !only || !target_alive(only->runtime->target);
}

void feed_wait(struct feed *feed, nanos until, int fd)
{
    bool ended = feed_ended(feed);
    for (bool quiet = true; quiet && clock_now() < until && feed_ended(feed) == ended;) {
        quiet = session_wait(feed->session, MIN(until, feed->next_follow), fd);
        if (clock_now() >= feed->next_follow)
            follow(feed);
    }
}

static gboolean report(void *pid, void *activity, void *snapshot)
{
    activity_report(activity, top_snapshot_add(snapshot, GPOINTER_TO_INT(pid)));
    return FALSE;
}

struct top_snapshot *feed_snapshot(struct feed *feed)
{
    session_drain(feed->session);
    struct top_snapshot *snapshot = top_snapshot_new(clock_now());
    g_tree_foreach(feed->jvms, report, snapshot);
    for (guint i = 0; i < snapshot->jvms->len; i++) {
        const struct top_jvm *jvm = &g_array_index(snapshot->jvms, struct top_jvm, i);
        if (jvm->exited)
            forget(feed, jvm->pid);
    }
    if (feed->scanner && clock_now() >= feed->next_discovery)
        discover(feed);
    return snapshot;
}

char *feed_method_text(struct feed *feed)
{
    struct counters *counters = feed->counters;
    struct activity *activity = find(feed, feed->focus);
    g_autoptr(GError) unknown = NULL;
    if (activity && !runtime_knows(activity->runtime, PART_COUNTS, &unknown))
        return g_strdup_printf("jitctl %s.\n", unknown->message);
    if (!counters || !rates_sweep(counters->rates, NULL) || !counters_read(counters, NULL))
        return NULL;
    char *text = NULL;
    size_t size;
    FILE *stream = open_memstream(&text, &size);
    if (!stream)
        return NULL;
    if (counters->methods->len)
        counters_print_details(counters, 1, stream);
    else
        fputs("Its class has been unloaded.\n", stream);
    fclose(stream);
    return text;
}
