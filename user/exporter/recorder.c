// SPDX-License-Identifier: MIT
#include "exporter/recorder.h"

#include <math.h>

#include "base/interrupt.h"
#include "base/lock.h"

enum {
    MAX_UNSAVED = 8 << 20, /* bytes that wait for a disk that fails */
};

struct recorder {
    const struct exporter_options *options;
    struct history *history;
    struct push *push;
    struct tracks *tracks;
    struct session *session;
    struct recent *recent;
    measure_set measures;
    pthread_t thread;
    bool started;
    _Atomic nanos saved, lost;

    pthread_mutex_t save_lock; /* for the rest */
    nanos cut, cut_instant;    /* where the last period ended, by both clocks */
    GPtrArray *unsaved;        /* struct period *, the oldest first */
};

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
    GPtrArray *periods = tracks_end_periods(recorder->tracks, until, length);
    for (guint i = 0; recorder->recent && i < periods->len; i++) {
        add_profiles(recorder, periods->pdata[i], instant);
        tracks_raise_alarm(recorder->tracks, periods->pdata[i]);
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
        .tracks = tracks_new(),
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
    tracks_free(recorder->tracks);
    g_ptr_array_unref(recorder->unsaved);
    g_free(recorder);
    return true;
}

struct profile *recorder_recent(const struct recorder *recorder, const struct recent_query *query)
{
    return recorder->recent ? recent_profile(recorder->recent, query) : NULL;
}

GPtrArray *recorder_jvms(struct recorder *recorder, const struct history_range *range,
                         unsigned limit, GError **error)
{
    GPtrArray *jvms = history_jvms(recorder->history, range, limit, error);
    if (jvms)
        tracks_list(recorder->tracks, range, jvms);
    return jvms;
}

GPtrArray *recorder_episodes(struct recorder *recorder, const struct history_range *range,
                             GError **error)
{
    pthread_mutex_lock(&recorder->save_lock);
    g_autoptr(GPtrArray) periods = tracks_take_episodes(recorder->tracks, recorder->cut);
    if (periods->len > 0)
        save(recorder, g_steal_pointer(&periods));
    pthread_mutex_unlock(&recorder->save_lock);
    return history_episodes(recorder->history, range, error);
}

struct profile *recorder_profile(struct recorder *recorder, const struct history_range *range,
                                 struct profile_request *request, GError **error)
{
    g_autoptr(GHashTable) names = tracks_name(recorder->tracks, range, request->services);
    const nanos saved = recorder->saved, offset = clock_to_epoch(0), now = clock_now();
    struct recent_query query = {MAX(range->from, saved) - offset, MIN(range->until - offset, now),
                                 range->pid, request->roots ? names : NULL, request->measure};
    g_autoptr(Profile) unsaved = NULL;
    if (query.from < query.until && g_hash_table_size(names) > 0 &&
        (recorder->measures & MEASURE_BIT(request->measure))) {
        session_flush(recorder->session);
        unsaved = recent_profile(recorder->recent, &query);
    }
    if (unsaved && range->from >= saved)
        return g_steal_pointer(&unsaved);

    struct history_range earlier = *range;
    earlier.until = MIN(range->until, saved);
    struct profile *profile = history_profile(recorder->history, &earlier, request, error);
    if (profile && unsaved) {
        profile_add_all(profile, unsaved);
        profile_finish(profile, unsaved->end);
    }
    return profile;
}

struct tracks *recorder_tracks(const struct recorder *recorder)
{
    return recorder->tracks;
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
