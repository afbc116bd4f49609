// SPDX-License-Identifier: MIT
#include "exporter/recorder.h"

#include <math.h>

#include "base/interrupt.h"
#include "base/lock.h"

#define ALARM_TIME (30 * SECOND)
#define USUAL_TIME (300 * SECOND) /* over which a level becomes the usual one */

enum {
    MAX_UNSAVED = 8 << 20, /* bytes that wait for a disk that fails */
    MAX_EPISODES = 256,    /* of one JVM, that wait likewise */
};

struct track {
    struct recorder *recorder;
    struct identity *jvm; /* `first` is when it was first followed, and `last` when it left */
    const struct target *target; /* NULL once it has left */
    nanos cpu;                   /* at the end of the last period */
    double gauges[GAUGE_COUNT];
    GPtrArray *episodes;
    double usually_held_up, seen; /* threads, and the time of which that is the mean */
    _Atomic nanos alarmed_until;
};

struct recorder {
    const struct exporter_options *options;
    struct history *history;
    struct push *push;
    struct session *session;
    struct recent *recent;
    measure_set measures;
    pthread_t thread;
    bool started;
    _Atomic nanos saved, lost;

    pthread_mutex_t lock; /* for the tracks; never held while the history is used */
    GPtrArray *tracks;

    pthread_mutex_t save_lock; /* for the rest */
    nanos cut, cut_instant;    /* where the last period ended, by both clocks */
    GPtrArray *unsaved;        /* struct period *, the oldest first */
};

static void track_free(void *element)
{
    struct track *track = element;
    identity_free(track->jvm);
    g_ptr_array_unref(track->episodes);
    g_free(track);
}

struct track *recorder_follow(struct recorder *recorder, const struct jvm *jvm, const char *service,
                              const struct target *target)
{
    g_autofree char *boot = target_boot_id();
    g_autofree char *key = g_strdup_printf("%s_%d_%lu", boot ?: "", jvm->pid, jvm->start_ticks);
    struct track *track = g_new(struct track, 1);
    *track = (struct track){
        .recorder = recorder,
        .jvm = identity_copy(&(struct identity){key, jvm->pid, jvm->main, (char *)service,
                                                (char *)jvm->vm, jvm->version, jvm->container.id,
                                                jvm->container.pod, jvm->container.namespace,
                                                .first = clock_read(CLOCK_REALTIME)}),
        .target = target,
        .cpu = target_cpu_time(target),
        .gauges = {[0 ... GAUGE_COUNT - 1] = NAN},
        .episodes = g_ptr_array_new_with_free_func(episode_free),
    };
    HOLD(&recorder->lock);
    g_ptr_array_add(recorder->tracks, track);
    return track;
}

void recorder_leave(struct track *track)
{
    HOLD(&track->recorder->lock);
    track->target = NULL;
    track->jvm->last = clock_read(CLOCK_REALTIME);
}

void recorder_note(struct track *track, const double gauges[GAUGE_COUNT])
{
    HOLD(&track->recorder->lock);
    memcpy(track->gauges, gauges, sizeof track->gauges);
}

bool recorder_is_alarmed(const struct track *track)
{
    return clock_now() < track->alarmed_until;
}

void recorder_add_episode(struct track *track, struct episode *episode)
{
    HOLD(&track->recorder->lock);
    if (track->episodes->len == MAX_EPISODES)
        g_ptr_array_remove_index(track->episodes, 0);
    g_ptr_array_add(track->episodes, episode);
}

/* These two need the lock of the tracks. */
static struct period *take_episodes(struct track *track, nanos from, nanos until)
{
    struct period *period = period_new(identity_copy(track->jvm), from, until);
    GPtrArray *none = period->episodes;
    period->episodes = track->episodes;
    track->episodes = none;
    return period;
}

static struct period *end_period(struct track *track, nanos from, nanos until, nanos length)
{
    struct period *period = take_episodes(track, from, until);
    memcpy(period->reading.gauges, track->gauges, sizeof track->gauges);
    nanos cpu = track->target ? target_cpu_time(track->target) : 0;
    bool known = cpu > 0 && cpu >= track->cpu;
    period->reading.gauges[GAUGE_CPUS] = known ? (double)(cpu - track->cpu) / (double)length : NAN;
    track->cpu = MAX(cpu, track->cpu);
    return period;
}

static GPtrArray *end_periods(struct recorder *recorder, nanos until, nanos length)
{
    GPtrArray *periods = g_ptr_array_new_with_free_func(period_free);
    HOLD(&recorder->lock);
    for (guint i = 0; i < recorder->tracks->len; i++) {
        struct track *track = recorder->tracks->pdata[i];
        g_ptr_array_add(periods, end_period(track, until - length, until, length));
        if (!track->target && track->jvm->last <= until)
            g_ptr_array_remove_index(recorder->tracks, i--);
    }
    return periods;
}

/* The kernel no longer tells the CPU time of a JVM that has exited. */
static void add_profiles(struct recorder *recorder, struct period *period, nanos until)
{
    struct recent_query query = {recorder->cut_instant, until, .pid = period->jvm->pid};
    for (query.measure = 0; query.measure < MEASURE_COUNT; query.measure++)
        if (recorder->measures & MEASURE_BIT(query.measure))
            period->profiles[query.measure] = recent_profile(recorder->recent, &query);
    double *cpus = &period->reading.gauges[GAUGE_CPUS];
    if (isnan(*cpus))
        *cpus = (double)period->profiles[MEASURE_CPU]->totals.value / (double)(until - query.from);
}

/* Wall-clock samples are there anyway, so they tell when thread dumps are worth their cost. */
static void raise_alarm(struct recorder *recorder, const struct period *period)
{
    const struct profile *wall = period->profiles[MEASURE_WALL];
    if (!wall || wall->end == wall->start)
        return;
    const nanos *times = wall->totals.state_time;
    double length = (double)(wall->end - wall->start);
    double held_up = (double)(times[JAVA_BLOCKED] + times[JAVA_PARKED] + times[JAVA_WAITING] +
                              times[JAVA_IO] + times[JAVA_SAFEPOINT]) /
                     length;
    HOLD(&recorder->lock);
    for (guint i = 0; i < recorder->tracks->len; i++) {
        struct track *track = recorder->tracks->pdata[i];
        if (track->jvm->pid != period->jvm->pid)
            continue;
        if (track->seen > 0 && held_up > 1.25 * track->usually_held_up + 0.5)
            track->alarmed_until = clock_now() + ALARM_TIME;
        track->seen = MIN(track->seen + length, MAX(USUAL_TIME, length));
        track->usually_held_up += (held_up - track->usually_held_up) * length / track->seen;
    }
}

static size_t period_size(const struct period *period)
{
    size_t size = 1024 * (1 + period->episodes->len);
    for (size_t i = 0; i < MEASURE_COUNT; i++)
        size += period->profiles[i] ? 16384 + profile_size(period->profiles[i]) : 0;
    return size;
}

static void drop_excess(struct recorder *recorder)
{
    guint kept = recorder->unsaved->len;
    for (size_t size = 0; kept > 0; kept--)
        if ((size += period_size(recorder->unsaved->pdata[kept - 1])) > MAX_UNSAVED)
            break;
    if (kept == 0)
        return;
    nanos until = ((const struct period *)recorder->unsaved->pdata[kept - 1])->reading.until;
    g_ptr_array_remove_range(recorder->unsaved, 0, kept);
    if (until > recorder->saved) {
        recorder->lost += until - recorder->saved;
        recorder->saved = until;
    }
}

/* Takes the periods. What cannot be saved waits for the next time. */
static void save(struct recorder *recorder, GPtrArray *periods)
{
    g_ptr_array_extend_and_steal(recorder->unsaved, periods);
    if (!history_save(recorder->history, recorder->unsaved, clock_read(CLOCK_REALTIME))) {
        drop_excess(recorder);
        return;
    }
    g_ptr_array_set_size(recorder->unsaved, 0);
    recorder->saved = recorder->cut;
}

static void cut(struct recorder *recorder, nanos until, nanos instant)
{
    session_flush(recorder->session);
    HOLD(&recorder->save_lock);
    /* Unless the time of day was set meanwhile, a period starts exactly where the last one ended.
     */
    nanos length = MAX(instant - recorder->cut_instant, 1);
    if (ABS(until - recorder->cut - length) < 100 * MILLISECOND)
        length = MAX(until - recorder->cut, 1);
    GPtrArray *periods = end_periods(recorder, until, length);
    for (guint i = 0; recorder->recent && i < periods->len; i++) {
        add_profiles(recorder, periods->pdata[i], instant);
        raise_alarm(recorder, periods->pdata[i]);
    }
    if (recorder->push)
        push_periods(recorder->push, periods);
    recorder->cut = until;
    recorder->cut_instant = instant;
    save(recorder, periods);
}

/* Periods end on multiples of their length, so that "03:00" is where one starts. */
static void *keep_recording(void *argument)
{
    struct recorder *recorder = argument;
    const nanos period = recorder->options->period;
    pthread_setname_np(pthread_self(), "record");
    for (;;) {
        nanos offset = clock_to_epoch(0);
        nanos until = ((clock_now() + offset + period / 10) / period + 1) * period;
        if (!interrupt_wait(-1, 0, until - offset))
            return NULL;
        cut(recorder, until, until - offset);
    }
}

static void *save_last(void *argument)
{
    struct recorder *recorder = argument;
    pthread_join(recorder->thread, NULL);
    nanos now = clock_now();
    cut(recorder, clock_to_epoch(now), now);
    return NULL;
}

struct recorder *recorder_open(const struct exporter_options *options, GError **error)
{
    struct recorder *recorder = g_new(struct recorder, 1);
    *recorder = (struct recorder){
        .options = options,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .tracks = g_ptr_array_new_with_free_func(track_free),
        .save_lock = PTHREAD_MUTEX_INITIALIZER,
        .unsaved = g_ptr_array_new_with_free_func(period_free),
    };
    if ((!options->otlp || (recorder->push = push_open(options->otlp, error))) &&
        (recorder->history = history_open(&options->history, error)))
        return recorder;
    recorder_close(recorder);
    return NULL;
}

bool recorder_start(struct recorder *recorder, struct session *session, struct recent *recent,
                    measure_set sampled)
{
    recorder->measures = recent ? sampled : 0;
    recorder->session = session;
    recorder->recent = recent;
    recorder->cut_instant = clock_now();
    recorder->saved = recorder->cut = clock_to_epoch(recorder->cut_instant);
    recorder->started = (!recorder->push || push_start(recorder->push)) &&
                        pthread_create(&recorder->thread, NULL, keep_recording, recorder) == 0;
    return recorder->started;
}

bool recorder_close(struct recorder *recorder)
{
    const struct timespec deadline = {clock_now() / SECOND + 10, 0};
    pthread_t last;
    if (recorder->started && (pthread_create(&last, NULL, save_last, recorder) != 0 ||
                              pthread_clockjoin_np(last, NULL, CLOCK_MONOTONIC, &deadline) != 0))
        return false;
    push_close(recorder->push);
    history_close(recorder->history);
    g_ptr_array_unref(recorder->tracks);
    g_ptr_array_unref(recorder->unsaved);
    g_free(recorder);
    return true;
}

struct profile *recorder_recent(const struct recorder *recorder, const struct recent_query *query)
{
    return recorder->recent ? recent_profile(recorder->recent, query) : NULL;
}

static int by_last_seen(gconstpointer left, gconstpointer right)
{
    const struct identity *a = *(void *const *)left, *b = *(void *const *)right;
    return a->last != b->last ? (a->last < b->last ? 1 : -1) : a->pid - b->pid;
}

static gboolean same_jvm(gconstpointer a, gconstpointer b)
{
    return g_strcmp0(((const struct identity *)a)->key, ((const struct identity *)b)->key) == 0;
}

GPtrArray *recorder_jvms(struct recorder *recorder, const struct history_range *range,
                         unsigned limit, GError **error)
{
    GPtrArray *jvms = history_jvms(recorder->history, range, limit, error);
    nanos now = clock_read(CLOCK_REALTIME);
    HOLD(&recorder->lock);
    for (guint i = 0, at; jvms && i < recorder->tracks->len; i++) {
        const struct track *track = recorder->tracks->pdata[i];
        nanos last = track->target ? now : track->jvm->last;
        if (!g_ptr_array_find_with_equal_func(jvms, track->jvm, same_jvm, &at)) {
            if ((range->pid && range->pid != track->jvm->pid) || last <= range->from ||
                track->jvm->first >= range->until)
                continue;
            at = jvms->len;
            g_ptr_array_add(jvms, identity_copy(track->jvm));
        }
        struct identity *jvm = jvms->pdata[at];
        jvm->last = last;
        jvm->running = track->target;
    }
    if (jvms)
        g_ptr_array_sort(jvms, by_last_seen);
    return jvms;
}

static GPtrArray *take_all_episodes(struct recorder *recorder)
{
    GPtrArray *periods = g_ptr_array_new_with_free_func(period_free);
    HOLD(&recorder->lock);
    for (guint i = 0; i < recorder->tracks->len; i++) {
        struct track *track = recorder->tracks->pdata[i];
        nanos when = MAX(recorder->cut, track->jvm->first);
        if (track->episodes->len > 0)
            g_ptr_array_add(periods, take_episodes(track, when, when));
    }
    return periods;
}

GPtrArray *recorder_episodes(struct recorder *recorder, const struct history_range *range,
                             GError **error)
{
    pthread_mutex_lock(&recorder->save_lock);
    g_autoptr(GPtrArray) periods = take_all_episodes(recorder);
    if (periods->len > 0)
        save(recorder, g_steal_pointer(&periods));
    pthread_mutex_unlock(&recorder->save_lock);
    return history_episodes(recorder->history, range, error);
}

/* Returns the roots of the JVMs that are followed and that the range asks for, by pid. */
static GHashTable *name_tracks(struct recorder *recorder, const struct history_range *range,
                               GHashTable *services)
{
    GHashTable *roots = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    HOLD(&recorder->lock);
    for (guint i = 0; i < recorder->tracks->len; i++) {
        const struct identity *jvm = ((const struct track *)recorder->tracks->pdata[i])->jvm;
        if (range->key && !g_str_equal(range->key, jvm->key))
            continue;
        g_hash_table_insert(roots, GINT_TO_POINTER(jvm->pid), history_root(jvm->service, jvm->pid));
        g_hash_table_insert(services, GINT_TO_POINTER(jvm->pid), g_strdup(jvm->service));
    }
    return roots;
}

struct profile *recorder_profile(struct recorder *recorder, const struct history_range *range,
                                 enum measure measure, bool roots, GHashTable *services,
                                 GError **error)
{
    g_autoptr(GHashTable) names = name_tracks(recorder, range, services);
    const nanos saved = recorder->saved, offset = clock_to_epoch(0), now = clock_now();
    struct recent_query query = {MAX(range->from, saved) - offset, MIN(range->until - offset, now),
                                 range->pid, roots ? names : NULL, measure};
    g_autoptr(Profile) unsaved = NULL;
    if (query.from < query.until && g_hash_table_size(names) > 0 &&
        (recorder->measures & MEASURE_BIT(measure))) {
        session_flush(recorder->session);
        unsaved = recent_profile(recorder->recent, &query);
    }
    if (unsaved && range->from >= saved)
        return g_steal_pointer(&unsaved);

    struct history_range earlier = *range;
    earlier.until = MIN(range->until, saved);
    struct profile *profile =
        history_profile(recorder->history, &earlier, measure, roots, services, error);
    if (profile && unsaved) {
        profile_add_all(profile, unsaved);
        profile_finish(profile, unsaved->end);
    }
    return profile;
}

struct history *recorder_history(const struct recorder *recorder)
{
    return recorder->history;
}

struct push *recorder_push(const struct recorder *recorder)
{
    return recorder->push;
}

nanos recorder_saved(const struct recorder *recorder)
{
    return recorder->saved;
}

nanos recorder_lost(const struct recorder *recorder)
{
    return recorder->lost;
}
