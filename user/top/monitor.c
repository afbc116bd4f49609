#include "top/monitor.h"

#include <poll.h>

#include "base/interrupt.h"
#include "report/counters.h"
#include "runtime/discover.h"
#include "sources/cpu/profiler.h"
#include "top/activity.h"

#define DISCOVERY_PERIOD (5 * SECOND)
/* A method that is first sampled this shortly before a snapshot has no rate in it. */
#define FOLLOW_PERIOD (RATES_PERIOD / 2)

struct watched {
    struct runtime *runtime;
    struct activity *activity;
};

struct monitor {
    struct profiler *profiler;
    struct sweeper *sweeper;
    GTree *jvms; /* pid -> struct watched */
    bool discovers;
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

static struct watched *find(const struct monitor *monitor, pid_t pid)
{
    return g_tree_lookup(monitor->jvms, GINT_TO_POINTER(pid));
}

static void watched_free(void *value)
{
    struct watched *watched = value;
    activity_free(watched->activity);
    runtime_close(watched->runtime);
    g_free(watched);
}

/* Takes over the runtime. */
static bool watch(struct monitor *monitor, struct runtime *runtime, GError **error)
{
    if (!profiler_add(monitor->profiler, runtime, error)) {
        runtime_close(runtime);
        return false;
    }
    struct watched watched = {runtime, activity_new(runtime, monitor->sweeper)};
    g_tree_insert(monitor->jvms, GINT_TO_POINTER(runtime->target->pid),
                  g_memdup2(&watched, sizeof watched));
    return true;
}

static void forget(struct monitor *monitor, pid_t pid)
{
    if (pid == monitor->focus)
        monitor_focus(monitor, 0, 0);
    profiler_remove(monitor->profiler, pid);
    g_tree_remove(monitor->jvms, GINT_TO_POINTER(pid));
}

/* A JVM that cannot be opened, as while it starts, is tried again the next time. */
static void discover(struct monitor *monitor)
{
    g_autoptr(GArray) pids = discover_pids();
    for (guint i = 0; i < pids->len; i++) {
        pid_t pid = g_array_index(pids, pid_t, i);
        struct runtime *runtime = find(monitor, pid) ? NULL : runtime_open(pid, NULL);
        if (runtime)
            watch(monitor, runtime, NULL);
    }
    monitor->next_discovery = clock_now() + DISCOVERY_PERIOD;
}

struct monitor *monitor_open(struct runtime *only, struct interval interval, GError **error)
{
    struct profiler_options options = {
        .interval = interval,
        .detail = DETAIL_STACK, /* only unwinding finds the Java caller of native code */
        .no_counter_sites = true,
        .latency = 200 * MILLISECOND,
    };
    struct profiler *profiler = profiler_open(&options, error);
    if (!profiler) {
        runtime_close(only);
        return NULL;
    }
    g_autoptr(Monitor) monitor = g_new(struct monitor, 1);
    *monitor = (struct monitor){
        .profiler = profiler,
        .sweeper = sweeper_open(),
        .jvms = g_tree_new_full(by_pid, NULL, NULL, watched_free),
        .discovers = !only,
        .focus = only ? only->target->pid : 0,
    };
    if (!only)
        discover(monitor);
    else if (!watch(monitor, only, error))
        return NULL;
    monitor->next_follow = clock_now() + FOLLOW_PERIOD;
    return g_steal_pointer(&monitor);
}

void monitor_close(struct monitor *monitor)
{
    if (!monitor)
        return;
    counters_free(monitor->counters);
    profiler_close(monitor->profiler);
    g_tree_unref(monitor->jvms);
    sweeper_close(monitor->sweeper);
    g_free(monitor);
}

void monitor_focus(struct monitor *monitor, pid_t pid, taddr method)
{
    if (pid == monitor->focus && method == monitor->method)
        return;
    monitor->focus = pid;
    monitor->method = method;
    monitor->next_follow = 0;
    g_clear_pointer(&monitor->counters, counters_free);
    const struct watched *watched = find(monitor, pid);
    if (watched && method)
        monitor->counters = counters_start(watched->runtime, monitor->sweeper,
                                           (struct counters_choice){.method = method}, NULL);
}

static void on_sample(const struct observation *observation, void *monitor)
{
    const struct watched *watched = find(monitor, observation->sample.pid);
    if (watched)
        activity_add_sample(watched->activity, observation);
}

static void on_loss(const struct loss *loss, void *monitor)
{
    const struct watched *watched = find(monitor, loss->pid);
    if (watched)
        activity_add_loss(watched->activity, loss);
}

static void drain(struct monitor *monitor)
{
    profiler_drain(monitor->profiler, &(struct profiler_handlers){on_sample, on_loss, monitor});
}

static void follow(struct monitor *monitor)
{
    const struct watched *watched = find(monitor, monitor->focus);
    if (watched)
        activity_follow(watched->activity);
    if (monitor->counters)
        rates_sweep(monitor->counters->rates, NULL);
    monitor->next_follow = clock_now() + FOLLOW_PERIOD;
}

bool monitor_ended(const struct monitor *monitor)
{
    if (monitor->discovers)
        return false;
    const struct watched *only = find(monitor, monitor->focus);
    return !only || !target_alive(only->runtime->target);
}

void monitor_wait(struct monitor *monitor, nanos until, int fd)
{
    bool ended = monitor_ended(monitor);
    while (clock_now() < until && monitor_ended(monitor) == ended) {
        struct pollfd fds[] = {
            {.fd = fd, .events = POLLIN},
            {.fd = interrupt_fd(), .events = POLLIN},
            {.fd = profiler_fd(monitor->profiler), .events = POLLIN},
        };
        nanos left = MIN(until, monitor->next_follow) - clock_now();
        int ready = poll(fds, G_N_ELEMENTS(fds), left > 0 ? (int)(left / MILLISECOND) + 1 : 0);
        drain(monitor);
        if (clock_now() >= monitor->next_follow)
            follow(monitor);
        if (ready < 0 || fds[0].revents || fds[1].revents)
            return;
    }
}

static gboolean report(void *pid, void *watched, void *snapshot)
{
    activity_report(((struct watched *)watched)->activity,
                    top_snapshot_add(snapshot, GPOINTER_TO_INT(pid)));
    return FALSE;
}

struct top_snapshot *monitor_snapshot(struct monitor *monitor)
{
    drain(monitor);
    struct top_snapshot *snapshot = top_snapshot_new(clock_now());
    g_tree_foreach(monitor->jvms, report, snapshot);
    for (guint i = 0; i < snapshot->jvms->len; i++) {
        const struct top_jvm *jvm = &g_array_index(snapshot->jvms, struct top_jvm, i);
        if (jvm->exited)
            forget(monitor, jvm->pid);
    }
    if (monitor->discovers && clock_now() >= monitor->next_discovery)
        discover(monitor);
    return snapshot;
}

char *monitor_method_text(struct monitor *monitor)
{
    struct counters *counters = monitor->counters;
    const struct watched *watched = find(monitor, monitor->focus);
    g_autoptr(GError) unknown = NULL;
    if (watched && !runtime_knows(watched->runtime, PART_COUNTS, &unknown))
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
