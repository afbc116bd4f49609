// SPDX-License-Identifier: MIT
/*
 * Each kind of reading has a share of one CPU for all JVMs together, so the cost stays level.
 *
 * ## How fresh the figures are
 *
 * | Reading | Comes every |
 * |---|---|
 * | CPU samples | 10 to 100 ms, so as to cost at most 0.3% of a CPU |
 * | Samples of waiting threads | 0.1 to 10 s, for another 0.3% |
 * | New JVMs | 1 to 3 s; up to 30 s if an old process turns into one |
 * | Queues, code cache, safepoints, heap | 1 to 20 s |
 * | Findings | 2 to 60 s |
 * | Thread dumps | 3 to 20 s; up to 2 min where a dump takes long |
 * | Threads and deadlocks | 5 s to 2 min |
 * | Bodies, deoptimisations, patches made by others | 5 s to 10 min |
 *
 * A JVM with more threads held up than usual is read up to 20 times as often, for half a minute.
 * JVMs that are so at once divide that factor.
 */
#include "exporter/poller.h"

#include <malloc.h>

#include "base/interrupt.h"
#include "base/lock.h"
#include "base/log.h"
#include "base/periodic.h"
#include "base/text.h"
#include "diagnose/gather.h"
#include "exporter/chronicle.h"
#include "exporter/lifeline.h"
#include "observe/method_times.h"

#define WINDOW (60 * SECOND) /* that findings speak of */
#define STALE (60 * SECOND)  /* since the last poll: the JVM is no longer up */
/* For so long a JVM that is starting is tried often, and not shown. */
#define START_TIME (5 * SECOND)
#define RETRY_SOON (200 * MILLISECOND)
#define RETRY_LATER (15 * SECOND)
#define RETRY_TUNING (5 * SECOND)

enum {
    MAX_INBOX = 1 << 15,
    KEPT_FRAMES = 96,
    MAX_METHODS = 4096,
    MOST_UNMOUNTED = 2000, /* virtual threads in a dump */
};

/* Of one CPU: for all JVMs together, and for one whose findings would otherwise lack two dumps. */
static const double dump_share = 0.0005, single_dump_share = 0.0002;
/* By which an alarm multiplies a JVM's shares. An overloaded host alarms all, so they divide it. */
static const double haste = 20;

/* What the poller's thread alone uses. */
struct reader {
    struct poller *poller;
    const struct runtime *runtime;
    struct observer *observer;
    struct chronicle *chronicle;
    GHashTable *decompiles;
    struct code_stats stats;
    struct periodic poll, diagnose, look_back, walk;
    bool has_dumped;

    struct coordinator *coordinator; /* NULL without --tune, and until it could be opened */
    int asked_rate;
    nanos next_try;
    bool failing;
};

/* A copy that outlasts the sampler's call. It has the frames nearest to the leaf. */
static struct observation keep_observation(const struct observation *observation)
{
    struct observation kept = *observation;
    kept.sample.depth = MIN(kept.sample.depth, KEPT_FRAMES);
    kept.sample.frames = g_memdup2(kept.sample.frames, kept.sample.depth * sizeof(void *));
    kept.sample.thread_name = "";
    for (size_t i = 0; i < kept.sample.depth; i++)
        frame_ref(kept.sample.frames[i]);
    if (kept.java_frame)
        frame_ref(kept.java_frame);
    return kept;
}

static void clear_observation(void *pointer)
{
    struct observation *kept = pointer;
    for (size_t i = 0; i < kept->sample.depth; i++)
        frame_unref((void *)kept->sample.frames[i]);
    g_free((void *)kept->sample.frames);
    frame_unref((void *)kept->java_frame);
}

static GArray *holdings_inbox_new(void)
{
    GArray *inbox = g_array_new(FALSE, FALSE, sizeof(struct holding));
    g_array_set_clear_func(inbox, holding_clear);
    return inbox;
}

static GArray *inbox_new(void)
{
    GArray *inbox = g_array_new(FALSE, FALSE, sizeof(struct observation));
    g_array_set_clear_func(inbox, clear_observation);
    return inbox;
}

static void on_loss(const struct loss *loss, void *context)
{
    struct poller *poller = context;
    HOLD(&poller->commons->lock);
    if (loss->measure == MEASURE_CPU)
        totals_add_loss(&poller->cpu.sampled, loss);
}

static void on_wait(struct poller *poller, const struct sample *sample)
{
    struct holding holding;
    if (!holding_of(sample, &holding))
        return;
    HOLD(&poller->commons->lock);
    if (poller->holdings->len < MAX_INBOX)
        g_array_append_val(poller->holdings, holding);
    else
        holding_clear(&holding);
}

static void on_sample(const struct observation *observation, void *context)
{
    struct poller *poller = context;
    if (observation->sample.measure != MEASURE_CPU) {
        on_wait(poller, &observation->sample);
        return;
    }
    HOLD(&poller->commons->lock);
    cpu_split_add(&poller->cpu, &observation->sample);
    if (poller->commons->options->methods && observation->java_frame) {
        struct method_time time = {.name = observation->java_frame->name,
                                   .time = observation->sample.value};
        method_times_add(poller->methods, &time, sizeof time, MAX_METHODS);
    }
    if (poller->inbox->len >= MAX_INBOX)
        return;
    struct observation kept = keep_observation(observation);
    g_array_append_val(poller->inbox, kept);
}

bool poller_is_up(const struct poller *poller)
{
    return poller->target && clock_now() - poller->health.time < STALE;
}

static char *service_name(const struct jvm *jvm)
{
    g_autofree char *base = g_path_get_basename(jvm->main && *jvm->main ? jvm->main : "java");
    return text_printable(base);
}

char *poller_service_name(const struct poller *poller)
{
    return service_name(poller->jvm);
}

/* This JVM's, of each periodic task's share. */
static double portion(const struct poller *poller)
{
    HOLD(&poller->commons->lock);
    return 1.0 / MAX(poller->commons->reading, 1);
}

static double hurried_portion(const struct reader *reader)
{
    unsigned alarms = chronicle_alarms(reader->chronicle);
    return portion(reader->poller) * (alarms ? MAX(haste / alarms, 1) : 1);
}

static void take_samples(struct reader *reader)
{
    pthread_mutex_lock(&reader->poller->commons->lock);
    g_autoptr(GArray) inbox = reader->poller->inbox;
    g_autoptr(GArray) holdings = reader->poller->holdings;
    reader->poller->inbox = inbox_new();
    reader->poller->holdings = holdings_inbox_new();
    pthread_mutex_unlock(&reader->poller->commons->lock);
    for (guint i = 0; i < holdings->len; i++)
        wait_log_add_holding(&reader->observer->waits, &g_array_index(holdings, struct holding, i));
    for (guint i = 0; i < inbox->len; i++) {
        const struct observation *observation = &g_array_index(inbox, struct observation, i);
        observer_sample(reader->observer, observation);
        if (reader->coordinator)
            coordinator_observe(reader->coordinator, observation);
    }
}

static bool can_diagnose(const struct reader *reader)
{
    return !reader->runtime->lacks[PART_COMPILERS] && !reader->runtime->lacks[PART_COUNTS];
}

static void diagnose_jvm(struct reader *reader)
{
    g_autoptr(Evidence) evidence = gather_evidence(reader->observer);
    struct diagnosis *diagnosis = diagnose(evidence);
    chronicle_add_window(reader->chronicle,
                         &(struct incident){reader->runtime, evidence, diagnosis});
    HOLD(&reader->poller->commons->lock);
    diagnosis_free(reader->poller->diagnosis);
    reader->poller->diagnosis = diagnosis;
}

/* A coordinator's figures are newer than the last walk's. */
static void publish_readings(const struct reader *reader)
{
    struct poller *poller = reader->poller;
    struct tuning_totals totals =
        reader->coordinator ? coordinator_totals(reader->coordinator) : (struct tuning_totals){0};
    HOLD(&poller->commons->lock);
    poller->health = *observer_health(reader->observer);
    poller->memory = reader->observer->heap.use;
    poller->stats = reader->stats;
    poller->threads = reader->observer->waits.counts;
    poller->tuning = totals;
    poller->tuned = reader->coordinator;
    if (poller->tuned && !poller->commons->options->tuning->patcher.dry_run) {
        poller->stats.patched_bodies = (int64_t)totals.bodies_off;
        poller->stats.patched_sites = (int64_t)totals.sites_off;
    }
}

static bool step_coordinator(struct reader *reader, GError **error)
{
    struct poller_commons *commons = reader->poller->commons;
    if (!reader->coordinator) {
        reader->coordinator =
            coordinator_open(reader->runtime, commons->sweeper, commons->dispatcher,
                             commons->options->tuning, error);
        if (!reader->coordinator)
            return false;
        log_info("Tuning JVM %d (%s); bodies that are off already: %lu", reader->poller->pid,
                 reader->runtime->main, coordinator_totals(reader->coordinator).bodies_off);
    }
    if (!coordinator_step(reader->coordinator, error))
        return false;
    session_ask_rate(commons->session, &reader->asked_rate, coordinator_rate(reader->coordinator));
    publish_readings(reader);
    return true;
}

/* While another jitctl has the JVM's lock, it keeps trying. */
static void tune(struct reader *reader)
{
    g_autoptr(GError) error = NULL;
    if (!step_coordinator(reader, &error))
        reader->next_try = clock_now() + RETRY_TUNING;
    if (error && !reader->failing && !error_is(error, ERROR_GONE))
        log_warning("JVM %d is not being tuned: %s", reader->poller->pid, error->message);
    reader->failing = error != NULL;
}

static void end_tuning(struct reader *reader)
{
    struct poller_commons *commons = reader->poller->commons;
    g_autoptr(Coordinator) coordinator = reader->coordinator;
    g_autoptr(GError) error = NULL;
    session_ask_rate(commons->session, &reader->asked_rate, 0);
    if (coordinator && !coordinator_finish(coordinator, &error)) {
        log_error("JVM %d: %s", reader->poller->pid, error->message);
        HOLD(&commons->lock);
        commons->unrestored = true;
    }
}

/* The first dump looks up all that the later ones need, so it says nothing of their cost. */
static void pace_dumps(struct reader *reader, double own)
{
    struct periodic *dumping = &reader->observer->dumping;
    if (!reader->has_dumped)
        dumping->cost = 0;
    reader->has_dumped = dumping->ended;
    dumping->least_pause = 3 * SECOND;
    dumping->longest_pause =
        CLAMP((nanos)((double)dumping->cost / single_dump_share), WINDOW / 3, 2 * WINDOW);
    dumping->share = reader->observer->heap.counting.share = dump_share * own;
}

/* A dump is paid for from its own share. False once the JVM has exited. */
static bool poll_jvm(struct reader *reader, double own)
{
    const struct periodic *dumping = &reader->observer->dumping;
    nanos last_dump = dumping->ended;
    pace_dumps(reader, own);
    if (!observer_poll(reader->observer))
        return false;
    publish_readings(reader);
    chronicle_note(reader->chronicle);
    periodic_end(&reader->poll);
    reader->poll.cost -= dumping->ended != last_dump ? dumping->cost : 0;
    return true;
}

/* False once the JVM has exited. */
static bool take_turn(struct reader *reader)
{
    take_samples(reader);
    if (reader->poller->commons->dispatcher && clock_now() >= reader->next_try)
        tune(reader);
    double own = hurried_portion(reader);
    if (!periodic_begin(&reader->poll, own))
        return true;
    glancer_share(reader->observer->glancer, portion(reader->poller));
    if (!poll_jvm(reader, own))
        return false;

    if (can_diagnose(reader) && periodic_begin(&reader->look_back, own)) {
        chronicle_look_back(reader->chronicle);
        periodic_end(&reader->look_back);
    }
    if (can_diagnose(reader) && periodic_begin(&reader->diagnose, own)) {
        diagnose_jvm(reader);
        periodic_end(&reader->diagnose);
    }
    if (periodic_begin(&reader->walk, portion(reader->poller))) {
        code_stats_update(&reader->stats, reader->decompiles, reader->runtime);
        publish_readings(reader);
        periodic_end(&reader->walk);
    }
    return true;
}

/* Takes `jvm`. */
static void publish(struct poller *poller, struct jvm *jvm, const struct target *target)
{
    HOLD(&poller->commons->lock);
    poller->commons->reading += (target != NULL) - (poller->target != NULL);
    jvm_free(poller->jvm);
    poller->jvm = jvm;
    poller->target = target;
}

/* Between polls it only looks for an alarm. */
static nanos next_turn(const struct reader *reader)
{
    nanos look = clock_now() + MAX(2 * SECOND, (nanos)(50 * MILLISECOND / portion(reader->poller)));
    return reader->poller->commons->dispatcher
               ? clock_now() + COORDINATOR_STEP
               : MIN(periodic_due(&reader->poll, hurried_portion(reader)), look);
}

/* Takes `jvm`, and returns when the JVM or the exporter ends. */
static void read_jvm(struct poller *poller, struct jvm *jvm, const struct runtime *runtime,
                     const struct lifeline *life)
{
    g_autoptr(Observer) observer = observer_new(runtime, WINDOW, true);
    observer->most_unmounted = MOST_UNMOUNTED;
    g_autoptr(GHashTable) decompiles = g_hash_table_new(NULL, NULL);
    g_autofree char *service = service_name(jvm);
    g_autoptr(Chronicle) chronicle =
        chronicle_open(poller->commons->recorder, jvm, service, observer);
    struct reader reader = {
        .chronicle = chronicle,
        .poller = poller,
        .runtime = runtime,
        .observer = observer,
        .decompiles = decompiles,
        .stats = {{[0 ... TIER_TOP] = HEALTH_UNKNOWN},
                  HEALTH_UNKNOWN,
                  HEALTH_UNKNOWN,
                  HEALTH_UNKNOWN},
        /* The shares are of one CPU, for all JVMs together. Many JVMs live for only a moment, and
         * cost little if the first poll waits. */
        .poll = {SECOND, 20 * SECOND, .share = 0.001, .ended = clock_now()},
        .diagnose = {2 * SECOND, WINDOW, .share = 0.0005},
        .look_back = {LOOK_BACK / 2, 2 * LOOK_BACK, .share = 0.0005, .ended = clock_now()},
        .walk = {5 * SECOND, 600 * SECOND, .share = 0.0005},
    };
    pthread_mutex_lock(&poller->commons->lock);
    poller->knows_sites = !runtime->lacks[PART_SITES];
    cpu_split_skip(&poller->cpu, target_cpu_time(runtime->target));
    pthread_mutex_unlock(&poller->commons->lock);

    publish_readings(&reader);
    publish(poller, jvm, runtime->target);
    while (lifeline_rest(life, next_turn(&reader)) && take_turn(&reader))
        continue;
    end_tuning(&reader);
    publish(poller, NULL, NULL);
}

static bool is_selected(const struct exporter_options *options, const struct jvm *jvm)
{
    for (guint i = 0; i < options->pids->len; i++)
        if (g_array_index(options->pids, pid_t, i) == jvm->pid)
            return true;
    for (char *const *match = options->matches; match && *match; match++)
        if (jvm_is_named(jvm, *match) || g_pattern_match_simple(*match, jvm->main ?: "") ||
            (jvm->container.pod && g_pattern_match_simple(*match, jvm->container.pod)))
            return true;
    return !options->matches && options->pids->len == 0;
}

static struct runtime *open_and_sample(struct poller *poller, struct jvm *jvm)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Runtime) runtime = runtime_open(poller->pid, &error);
    const struct profiler_handlers handlers = {on_sample, on_loss, poller};
    if (runtime && session_add(poller->commons->session, runtime, &handlers, &error)) {
        /* Set if --event was given, which names what to sample all the time. */
        if (poller->commons->options->sampling.profiler.alloc_interval &&
            !session_demand(poller->commons->session, poller->pid, INT64_MAX, &error))
            log_warning("%s", error->message);
        return g_steal_pointer(&runtime);
    }
    jvm->state = JVM_UNREADABLE;
    jvm->problem = g_strdup(error->message);
    return NULL;
}

/* Returns how long to wait before the next try, or 0 if there is to be none. */
static nanos try_to_read(struct poller *poller, const struct lifeline *life, bool young)
{
    g_autoptr(Jvm) jvm = jvm_describe(poller->pid);
    if (young && (!jvm || jvm->state == JVM_STARTING))
        return RETRY_SOON;
    if (!jvm || !is_selected(poller->commons->options, jvm))
        return jvm && jvm->state == JVM_RUNNING ? 0 : RETRY_LATER;

    g_autoptr(Runtime) runtime = jvm->state == JVM_RUNNING ? open_and_sample(poller, jvm) : NULL;
    if (runtime) {
        read_jvm(poller, g_steal_pointer(&jvm), runtime, life);
        session_remove(poller->commons->session, poller->pid);
        g_clear_pointer(&runtime, runtime_close);
        malloc_trim(0);
        return 0;
    }
    /* One that is exiting cannot be read either, which is no news. */
    if (!lifeline_rest(life, clock_now() + RETRY_SOON))
        return 0;
    if (!poller->jvm)
        log_warning("%s", jvm->problem);
    publish(poller, g_steal_pointer(&jvm), NULL);
    return RETRY_LATER;
}

static void poller_free(struct poller *poller)
{
    jvm_free(poller->jvm);
    diagnosis_free(poller->diagnosis);
    g_hash_table_unref(poller->methods);
    g_array_unref(poller->inbox);
    g_array_unref(poller->holdings);
    g_free(poller);
}

/* It lasts as long as the process, selected or not, so that a pid never has two pollers. */
static void *run(void *argument)
{
    struct poller *poller = argument;
    pthread_setname_np(pthread_self(), "poller");
    struct lifeline life;
    nanos found = clock_now(), pause;
    for (bool more = lifeline_open(&life, poller->pid); more;
         more = lifeline_rest(&life, pause ? clock_now() + pause : INT64_MAX))
        pause = try_to_read(poller, &life, clock_now() - found < START_TIME);
    lifeline_close(&life);

    HOLD(&poller->commons->lock);
    g_tree_remove(poller->commons->pollers, GINT_TO_POINTER(poller->pid));
    poller_free(poller);
    return NULL;
}

bool poller_start(struct poller_commons *commons, pid_t pid)
{
    struct poller *poller = g_new(struct poller, 1);
    *poller = (struct poller){.pid = pid,
                              .commons = commons,
                              .methods = method_times_new(),
                              .inbox = inbox_new(),
                              .holdings = holdings_inbox_new()};
    pthread_t thread;
    if (pthread_create(&thread, NULL, run, poller) != 0) {
        poller_free(poller);
        return false;
    }
    g_tree_insert(commons->pollers, GINT_TO_POINTER(pid), poller);
    return pthread_detach(thread) == 0;
}
