// SPDX-License-Identifier: MIT
#include "exporter/fleet.h"

#include <signal.h>

#include "base/interrupt.h"
#include "base/lock.h"
#include "base/log.h"
#include "base/periodic.h"
#include "base/privilege.h"
#include "observe/scanner.h"
#include "patch/store.h"

#define HUNG (60 * SECOND)

enum {
    RECENT_SIZE = 24 << 20
};

static int by_pid(gconstpointer a, gconstpointer b)
{
    return GPOINTER_TO_INT(a) - GPOINTER_TO_INT(b);
}

static void on_sample(const struct observation *observation, void *recent)
{
    recent_add(recent, &observation->sample);
}

static void on_loss(const struct loss *loss, void *recent)
{
    recent_add_loss(recent, loss);
}

static void *keep_draining(void *argument)
{
    struct fleet *fleet = argument;
    pthread_setname_np(pthread_self(), "sample");
    while (!interrupt_requested()) {
        session_wait(fleet->commons.session, clock_now() + 5 * SECOND, -1);
        if (fleet->recent)
            recent_expire(fleet->recent, clock_now());
    }
    return NULL;
}

/* False if some had to be left out. */
static bool adopt(struct fleet *fleet, const GArray *pids)
{
    HOLD(&fleet->commons.lock);
    for (guint i = 0; i < pids->len; i++) {
        pid_t pid = g_array_index(pids, pid_t, i);
        if (!g_tree_lookup(fleet->commons.pollers, GINT_TO_POINTER(pid)) &&
            (g_tree_nnodes(fleet->commons.pollers) >= MAX_JVMS ||
             !poller_start(&fleet->commons, pid)))
            return false;
    }
    return true;
}

static void *keep_scanning(void *argument)
{
    struct fleet *fleet = argument;
    const struct exporter_options *options = fleet->commons.options;
    bool discovers = options->matches || options->pids->len == 0;
    pthread_setname_np(pthread_self(), "scan");
    bool warned = false;
    g_autoptr(Scanner) scanner = scanner_new();
    adopt(fleet, options->pids);

    struct periodic scan = {SECOND, 3 * SECOND, .share = 0.001};
    while (interrupt_wait(-1, 0, periodic_due(&scan, 1))) {
        periodic_begin(&scan, 1);
        g_autoptr(GArray) pids = discovers ? scanner_scan(scanner) : NULL;
        if (pids && !adopt(fleet, pids) && !warned) {
            log_warning("some JVMs are not watched: there are more than %d, or no more threads can "
                        "be started",
                        MAX_JVMS);
            warned = true;
        }
        periodic_end(&scan);
        fleet->scanned = clock_now();
    }
    return NULL;
}

static void fleet_free(struct fleet *fleet)
{
    g_clear_pointer(&fleet->commons.dispatcher, dispatcher_free);
    g_clear_pointer(&fleet->commons.sweeper, sweeper_close);
    session_close(fleet->commons.session);
    recent_free(fleet->recent);
    g_tree_unref(fleet->commons.pollers);
    g_free(fleet);
}

static bool open_tuning(struct poller_commons *commons, GError **error)
{
    const struct exporter_options *options = commons->options;
    if (!options->tuning)
        return true;
    bool can_write = options->tuning->patcher.dry_run || store_usable(error);
    commons->dispatcher = can_write ? dispatcher_new(options->workers, error) : NULL;
    commons->sweeper = commons->dispatcher ? sweeper_open() : NULL;
    return commons->dispatcher;
}

static struct session *open_session(struct fleet *fleet, struct session_options sampling,
                                    GError **error)
{
    if (fleet->recent)
        sampling.handlers = (struct profiler_handlers){on_sample, on_loss, fleet->recent};
    struct session *session = session_open(&sampling, error);
    const char *refusal = NULL;
    fleet->measures = session ? session_measures(session, &refusal) : 0;
    if (refusal)
        log_warning("only CPU time is sampled: %s", refusal);
    return session;
}

static bool start_thread(struct fleet *fleet, void *(*run)(void *))
{
    if (pthread_create(&fleet->threads[fleet->thread_count], NULL, run, fleet) != 0)
        return false;
    fleet->thread_count++;
    return true;
}

struct fleet *fleet_start(const struct exporter_options *options, GError **error)
{
    struct recorder *recorder = recorder_open(options, error);
    privilege_drop(PRIVILEGE_PLACE);
    if (!recorder)
        return NULL;
    struct fleet *fleet = g_new(struct fleet, 1);
    *fleet = (struct fleet){
        .commons = {.options = options,
                    .recorder = recorder,
                    .lock = PTHREAD_MUTEX_INITIALIZER,
                    .pollers = g_tree_new(by_pid)},
        .recent = options->metrics_only ? NULL : recent_new(RECENT_SIZE),
        .scanned = clock_now(),
    };
    fleet->commons.session = open_session(fleet, options->sampling, error);
    if (!fleet->commons.session || !open_tuning(&fleet->commons, error)) {
        recorder_close(recorder);
        fleet_free(fleet);
        return NULL;
    }
    privilege_drop(PRIVILEGE_LOAD);
    if (!recorder_start(recorder, fleet->commons.session, fleet->recent, fleet->measures) ||
        !start_thread(fleet, keep_draining) || !start_thread(fleet, keep_scanning)) {
        raise(SIGTERM);
        fleet_stop(fleet, NULL);
        g_set_error(error, JITCTL_ERROR, ERROR_FAILED,
                    "cannot start a thread; raise the limit on processes");
        return NULL;
    }
    return fleet;
}

static bool has_threads(struct fleet *fleet)
{
    while (fleet->thread_count > 0 &&
           pthread_tryjoin_np(fleet->threads[fleet->thread_count - 1], NULL) == 0)
        fleet->thread_count--;
    HOLD(&fleet->commons.lock);
    return fleet->thread_count > 0 || g_tree_nnodes(fleet->commons.pollers) > 0;
}

/* A thread that hangs may yet wake, so what it uses is then left to the end of the process. */
bool fleet_stop(struct fleet *fleet, GError **error)
{
    nanos deadline = clock_now() + (fleet->commons.options->tuning ? HUNG : 5 * SECOND);
    while (has_threads(fleet)) {
        if (clock_now() > deadline)
            return fail(error, "gave up waiting for a JVM whose memory cannot be read; if it was "
                               "tuned, run `jitctl restore PID`");
        clock_sleep(10 * MILLISECOND);
    }
    bool restored = !fleet->commons.unrestored;
    if (!recorder_close(fleet->commons.recorder))
        return fail(error, "gave up waiting for the disk to take the end of the history");
    fleet_free(fleet);
    return restored || fail(error, "not every JVM could be restored; see above");
}

GPtrArray *fleet_pollers(const struct fleet *fleet, pid_t pid)
{
    GPtrArray *pollers = g_ptr_array_new();
    for (GTreeNode *node = g_tree_node_first(fleet->commons.pollers); node;
         node = g_tree_node_next(node)) {
        struct poller *poller = g_tree_node_value(node);
        if (poller->jvm && (!pid || poller->pid == pid))
            g_ptr_array_add(pollers, poller);
    }
    return pollers;
}

GHashTable *fleet_services(struct fleet *fleet)
{
    HOLD(&fleet->commons.lock);
    GHashTable *services = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GPtrArray) pollers = fleet_pollers(fleet, 0);
    for (guint i = 0; i < pollers->len; i++) {
        const struct poller *poller = pollers->pdata[i];
        g_hash_table_insert(services, GINT_TO_POINTER(poller->pid), poller_service_name(poller));
    }
    return services;
}

const char *fleet_trouble(struct fleet *fleet)
{
    if (clock_now() - fleet->scanned > HUNG)
        return "the search for JVMs has hung";
    return clock_now() - session_drained(fleet->commons.session) > HUNG ? "the sampler has hung"
                                                                        : NULL;
}
