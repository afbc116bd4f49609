#include "exporter/watch.h"

#include <errno.h>
#include <sys/syscall.h>

#include "base/chore.h"
#include "base/cleanup.h"
#include "base/interrupt.h"
#include "base/lock.h"
#include "base/log.h"
#include "base/text.h"
#include "diagnose/observer.h"

#define WINDOW (60 * SECOND) /* that findings speak of */
#define STALE (60 * SECOND)  /* since the last poll: the JVM is no longer up */
/* For so long a JVM that is starting is tried often, and not shown. */
#define START_TIME (5 * SECOND)
#define RETRY_SOON (200 * MILLISECOND)
#define RETRY_LATER (15 * SECOND)

enum {
    MAX_INBOX = 1 << 15
};

/* The shares are of one CPU, for all JVMs together. */
static const struct chore poll_chore = {SECOND, 20 * SECOND, .share = 0.001};
static const struct chore diagnose_chore = {2 * SECOND, WINDOW, .share = 0.0005};
static const struct chore survey_chore = {5 * SECOND, 600 * SECOND, .share = 0.0005};

/* What the watch's thread alone uses. */
struct reader {
    struct watch *watch;
    const struct runtime *runtime;
    struct observer *observer;
    struct tuner *tuner; /* NULL without --tune */
    GHashTable *decompiles;
    struct survey survey;
    struct chore poll, diagnose, take_survey;
};

static void clear_observation(void *observation)
{
    frame_unref((void *)((struct observation *)observation)->java_frame);
}

static GArray *inbox_new(void)
{
    GArray *inbox = g_array_new(FALSE, FALSE, sizeof(struct observation));
    g_array_set_clear_func(inbox, clear_observation);
    return inbox;
}

void watch_deliver(struct watch *watch, const struct observation *observation)
{
    account_add(&watch->account, &observation->sample, observation->java_frame);
    if (watch->inbox->len >= MAX_INBOX)
        return;
    struct observation kept = *observation;
    kept.sample.depth = 0;
    kept.sample.frames = NULL;
    kept.sample.thread_name = "";
    if (kept.java_frame)
        frame_ref(kept.java_frame);
    g_array_append_val(watch->inbox, kept);
}

bool watch_is_up(const struct watch *watch)
{
    return watch->target && clock_now() - watch->polled < STALE;
}

char *watch_service_name(const struct watch *watch)
{
    const char *main = watch->jvm->main;
    g_autofree char *base = g_path_get_basename(main && *main ? main : "java");
    return text_printable(base);
}

static GArray *take_inbox(struct watch *watch)
{
    HOLD(&watch->commons->lock);
    GArray *inbox = watch->inbox;
    watch->inbox = inbox_new();
    return inbox;
}

/* This JVM's, of each chore's share. */
static double portion(const struct watch *watch)
{
    HOLD(&watch->commons->lock);
    return 1.0 / MAX(watch->commons->reading, 1);
}

static void take_samples(struct reader *reader)
{
    g_autoptr(GArray) inbox = take_inbox(reader->watch);
    for (guint i = 0; i < inbox->len; i++) {
        const struct observation *observation = &g_array_index(inbox, struct observation, i);
        observer_sample(reader->observer, observation);
        if (reader->tuner)
            tuner_observe(reader->tuner, observation);
    }
}

static bool poll_jvm(struct reader *reader)
{
    struct watch *watch = reader->watch;
    if (!observer_poll(reader->observer))
        return false;

    HOLD(&watch->commons->lock);
    watch->polled = clock_now();
    watch->health = *observer_health(reader->observer);
    return true;
}

static void diagnose_jvm(struct reader *reader)
{
    if (reader->runtime->lacks[PART_COMPILERS] || reader->runtime->lacks[PART_COUNTS])
        return;
    g_autoptr(Evidence) evidence = observer_evidence(reader->observer);
    struct diagnosis *diagnosis = diagnose(evidence);
    HOLD(&reader->watch->commons->lock);
    diagnosis_free(reader->watch->diagnosis);
    reader->watch->diagnosis = diagnosis;
}

static void survey_jvm(struct reader *reader)
{
    survey_take(&reader->survey, reader->decompiles, reader->runtime);
    HOLD(&reader->watch->commons->lock);
    reader->watch->survey = reader->survey;
}

/* False once the JVM has exited. */
static bool do_chores(struct reader *reader)
{
    take_samples(reader);
    if (reader->tuner)
        tuner_step(reader->tuner);
    double own = portion(reader->watch);
    if (!chore_begin(&reader->poll, own))
        return true;
    if (!poll_jvm(reader))
        return false;
    chore_end(&reader->poll);

    if (chore_begin(&reader->diagnose, own)) {
        diagnose_jvm(reader);
        chore_end(&reader->diagnose);
    }
    if (chore_begin(&reader->take_survey, own)) {
        survey_jvm(reader);
        chore_end(&reader->take_survey);
    }
    return true;
}

/* False if the process exits, or the exporter is interrupted, before the instant. */
static bool rest(int pidfd, nanos until)
{
    return interrupt_wait(pidfd, POLLIN, until);
}

/* Takes `jvm`. */
static void publish(struct watch *watch, struct jvm *jvm, const struct target *target)
{
    HOLD(&watch->commons->lock);
    watch->commons->reading += (target != NULL) - (watch->target != NULL);
    jvm_free(watch->jvm);
    watch->jvm = jvm;
    watch->target = target;
}

static nanos next_turn(const struct reader *reader)
{
    return reader->tuner ? clock_now() + COORDINATOR_STEP
                         : chore_due(&reader->poll, portion(reader->watch));
}

static void keep_reading(struct reader *reader, int pidfd)
{
    struct watch *watch = reader->watch;
    struct watch_commons *commons = watch->commons;
    if (commons->options->tuning)
        reader->tuner = tuner_new(&commons->tuning, reader->runtime, &watch->tuning);
    while (rest(pidfd, next_turn(reader)) && do_chores(reader))
        continue;
    if (reader->tuner && !tuner_finish(reader->tuner)) {
        HOLD(&commons->lock);
        commons->unrestored = true;
    }
}

/* Takes `jvm`, and returns when the JVM or the exporter ends. */
static void read_jvm(struct watch *watch, struct jvm *jvm, const struct runtime *runtime, int pidfd)
{
    g_autoptr(Observer) observer = observer_new(runtime, WINDOW, true);
    g_autoptr(GHashTable) decompiles = g_hash_table_new(NULL, NULL);
    struct reader reader = {
        .watch = watch,
        .runtime = runtime,
        .observer = observer,
        .decompiles = decompiles,
        .poll = poll_chore,
        .diagnose = diagnose_chore,
        .take_survey = survey_chore,
    };
    /* Many JVMs live for only a moment, and cost little this way. */
    reader.poll.ended = clock_now();

    pthread_mutex_lock(&watch->commons->lock);
    watch->polled = clock_now();
    watch->health = *observer_health(observer);
    watch->survey.knows_sites = !runtime->lacks[PART_SITES];
    account_skip(&watch->account, target_cpu_time(runtime->target));
    pthread_mutex_unlock(&watch->commons->lock);

    publish(watch, jvm, runtime->target);
    keep_reading(&reader, pidfd);
    publish(watch, NULL, NULL);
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

static struct runtime *open_and_sample(struct watch *watch, struct jvm *jvm)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Runtime) runtime = runtime_open(watch->pid, &error);
    if (runtime && sampling_add(watch->commons->sampling, runtime, &error))
        return g_steal_pointer(&runtime);
    jvm->state = JVM_UNREADABLE;
    jvm->problem = g_strdup(error->message);
    return NULL;
}

/* Returns how long to wait before the next try, or 0 if there is to be none. */
static nanos try_to_read(struct watch *watch, int pidfd, bool young)
{
    g_autoptr(Jvm) jvm = jvm_describe(watch->pid);
    if (young && (!jvm || jvm->state == JVM_STARTING))
        return RETRY_SOON;
    if (!jvm || !is_selected(watch->commons->options, jvm))
        return jvm && jvm->state == JVM_RUNNING ? 0 : RETRY_LATER;

    g_autoptr(Runtime) runtime = jvm->state == JVM_RUNNING ? open_and_sample(watch, jvm) : NULL;
    if (runtime) {
        read_jvm(watch, g_steal_pointer(&jvm), runtime, pidfd);
        sampling_remove(watch->commons->sampling, watch->pid);
        return 0;
    }
    /* One that is exiting cannot be read either, which is no news. */
    if (!rest(pidfd, clock_now() + RETRY_SOON))
        return 0;
    if (!watch->jvm)
        log_warning("%s", jvm->problem);
    publish(watch, g_steal_pointer(&jvm), NULL);
    return RETRY_LATER;
}

/* It lasts as long as the process, selected or not, so that a pid never has two watches. */
static void *run(void *argument)
{
    struct watch *watch = argument;
    pthread_setname_np(pthread_self(), "watch");
    auto_close int pidfd = (int)syscall(SYS_pidfd_open, watch->pid, 0);
    if (pidfd < 0) {
        if (errno != ESRCH && errno != EINVAL)
            log_warning("cannot follow process %d: pidfd_open: %s", watch->pid, g_strerror(errno));
        return NULL;
    }
    nanos found = clock_now(), pause;
    do
        pause = try_to_read(watch, pidfd, clock_now() - found < START_TIME);
    while (rest(pidfd, pause ? clock_now() + pause : INT64_MAX));
    publish(watch, NULL, NULL);
    return NULL;
}

struct watch *watch_start(struct watch_commons *commons, pid_t pid)
{
    struct watch *watch = g_new(struct watch, 1);
    *watch = (struct watch){.pid = pid, .commons = commons, .inbox = inbox_new()};
    account_init(&watch->account, commons->options->methods > 0);
    if (pthread_create(&watch->thread, NULL, run, watch) != 0)
        g_clear_pointer(&watch, watch_free);
    return watch;
}

void watch_free(struct watch *watch)
{
    diagnosis_free(watch->diagnosis);
    account_clear(&watch->account);
    g_array_unref(watch->inbox);
    g_free(watch);
}
