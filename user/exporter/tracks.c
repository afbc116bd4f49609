// SPDX-License-Identifier: MIT
#include "exporter/tracks.h"

#include <math.h>

#include "base/lock.h"

#define ALARM_TIME (30 * SECOND)
#define USUAL_TIME (300 * SECOND) /* over which a level becomes the usual one */

enum {
    MAX_EPISODES = 256 /* of one JVM, that wait for a disk that hangs */
};

struct track {
    struct tracks *tracks;
    struct identity *jvm; /* `first` is when it was first followed, and `last` when it left */
    const struct target *target; /* NULL once it has left */
    nanos cpu;                   /* at the end of the last period */
    double gauges[GAUGE_COUNT];
    GPtrArray *episodes;
    double usually_held_up, seen; /* threads, and the time of which that is the mean */
    _Atomic nanos alarmed_until;
};

struct tracks {
    pthread_mutex_t lock; /* for all of them */
    GPtrArray *all;
};

static void track_free(void *element)
{
    struct track *track = element;
    identity_free(track->jvm);
    g_ptr_array_unref(track->episodes);
    g_free(track);
}

struct tracks *tracks_new(void)
{
    struct tracks tracks = {PTHREAD_MUTEX_INITIALIZER, g_ptr_array_new_with_free_func(track_free)};
    return g_memdup2(&tracks, sizeof tracks);
}

void tracks_free(struct tracks *tracks)
{
    g_ptr_array_unref(tracks->all);
    g_free(tracks);
}

struct track *tracks_follow(struct tracks *tracks, const struct jvm *jvm, const char *service,
                            const struct target *target)
{
    g_autofree char *boot = target_boot_id();
    g_autofree char *key = g_strdup_printf("%s_%d_%lu", boot ?: "", jvm->pid, jvm->start_ticks);
    struct track *track = g_new(struct track, 1);
    *track = (struct track){
        .tracks = tracks,
        .jvm = identity_copy(&(struct identity){key, jvm->pid, jvm->main, (char *)service,
                                                (char *)jvm->vm, jvm->version, jvm->container.id,
                                                jvm->container.pod, jvm->container.namespace,
                                                .first = clock_read(CLOCK_REALTIME)}),
        .target = target,
        .cpu = target_cpu_time(target),
        .gauges = {[0 ... GAUGE_COUNT - 1] = NAN},
        .episodes = g_ptr_array_new_with_free_func(episode_free),
    };
    HOLD(&tracks->lock);
    g_ptr_array_add(tracks->all, track);
    return track;
}

void track_leave(struct track *track)
{
    HOLD(&track->tracks->lock);
    track->target = NULL;
    track->jvm->last = clock_read(CLOCK_REALTIME);
}

void track_note(struct track *track, const double gauges[GAUGE_COUNT])
{
    HOLD(&track->tracks->lock);
    memcpy(track->gauges, gauges, sizeof track->gauges);
}

unsigned track_alarms(const struct track *track)
{
    nanos now = clock_now();
    if (now >= track->alarmed_until)
        return 0;
    HOLD(&track->tracks->lock);
    const GPtrArray *all = track->tracks->all;
    unsigned count = 0;
    for (guint i = 0; i < all->len; i++)
        count += now < ((const struct track *)all->pdata[i])->alarmed_until;
    return count;
}

void track_add_episode(struct track *track, struct episode *episode)
{
    HOLD(&track->tracks->lock);
    if (track->episodes->len == MAX_EPISODES)
        g_ptr_array_remove_index(track->episodes, 0);
    g_ptr_array_add(track->episodes, episode);
}

/* These two need the lock. */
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

GPtrArray *tracks_end_periods(struct tracks *tracks, nanos until, nanos length)
{
    GPtrArray *periods = g_ptr_array_new_with_free_func(period_free);
    HOLD(&tracks->lock);
    for (guint i = 0; i < tracks->all->len; i++) {
        struct track *track = tracks->all->pdata[i];
        g_ptr_array_add(periods, end_period(track, until - length, until, length));
        if (!track->target && track->jvm->last <= until)
            g_ptr_array_remove_index(tracks->all, i--);
    }
    return periods;
}

/* Wall-clock samples are there anyway, so they tell when thread dumps are worth their cost. */
void tracks_raise_alarm(struct tracks *tracks, const struct period *period)
{
    const struct profile *wall = period->profiles[MEASURE_WALL];
    if (!wall || wall->end == wall->start)
        return;
    const nanos *times = wall->totals.state_time;
    double length = (double)(wall->end - wall->start);
    double held_up = (double)(times[JAVA_BLOCKED] + times[JAVA_PARKED] + times[JAVA_WAITING] +
                              times[JAVA_IO] + times[JAVA_SAFEPOINT]) /
                     length;
    HOLD(&tracks->lock);
    for (guint i = 0; i < tracks->all->len; i++) {
        struct track *track = tracks->all->pdata[i];
        if (track->jvm->pid != period->jvm->pid)
            continue;
        if (track->seen > 0 && held_up > 1.25 * track->usually_held_up + 0.5)
            track->alarmed_until = clock_now() + ALARM_TIME;
        track->seen = MIN(track->seen + length, MAX(USUAL_TIME, length));
        track->usually_held_up += (held_up - track->usually_held_up) * length / track->seen;
    }
}

GPtrArray *tracks_take_episodes(struct tracks *tracks, nanos cut)
{
    GPtrArray *periods = g_ptr_array_new_with_free_func(period_free);
    HOLD(&tracks->lock);
    for (guint i = 0; i < tracks->all->len; i++) {
        struct track *track = tracks->all->pdata[i];
        nanos when = MAX(cut, track->jvm->first);
        if (track->episodes->len > 0)
            g_ptr_array_add(periods, take_episodes(track, when, when));
    }
    return periods;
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

void tracks_list(struct tracks *tracks, const struct history_range *range, GPtrArray *jvms)
{
    nanos now = clock_read(CLOCK_REALTIME);
    HOLD(&tracks->lock);
    for (guint i = 0, at; i < tracks->all->len; i++) {
        const struct track *track = tracks->all->pdata[i];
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
    g_ptr_array_sort(jvms, by_last_seen);
}

GHashTable *tracks_name(struct tracks *tracks, const struct history_range *range,
                        GHashTable *services)
{
    GHashTable *roots = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    HOLD(&tracks->lock);
    for (guint i = 0; i < tracks->all->len; i++) {
        const struct identity *jvm = ((const struct track *)tracks->all->pdata[i])->jvm;
        if (range->key && !g_str_equal(range->key, jvm->key))
            continue;
        g_hash_table_insert(roots, GINT_TO_POINTER(jvm->pid), history_root(jvm->service, jvm->pid));
        g_hash_table_insert(services, GINT_TO_POINTER(jvm->pid), g_strdup(jvm->service));
    }
    return roots;
}
