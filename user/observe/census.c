// SPDX-License-Identifier: MIT
#include "observe/census.h"

/* For each thread counted. It keeps the censuses of a JVM with thousands under 1% of a CPU. */
static const nanos least_pause = MILLISECOND;

enum {
    THREADS_A_WINDOW = 20000, /* that are counted, where that makes the pause longer */
    CENSUSES_A_WINDOW = 4,    /* at least, for all that, since the rules want three */
    SURE_POLLS = 3, /* after which a pause is taken for the same one, where none are counted */
};

struct sighting {
    nanos time;
    taddr optimised; /* the method, if the thread was in optimised code */
    bool native;
};

void census_totals_merge(struct census_totals *totals, const struct census_totals *more)
{
    totals->censuses += more->censuses;
    totals->stalled += more->stalled;
    totals->allocating += more->allocating;
    totals->late += more->late;
}

nanos census_pause(nanos window, unsigned threads)
{
    return MAX(threads * least_pause,
               MIN(window * threads / THREADS_A_WINDOW, window / CENSUSES_A_WINDOW));
}

void census_init(struct census_taker *taker, const struct tiers *tiers, nanos window)
{
    *taker = (struct census_taker){.tiers = tiers,
                                   .window = MIN(window, 60 * SECOND),
                                   .sightings = g_hash_table_new_full(NULL, NULL, NULL, g_free)};
}

void census_clear(struct census_taker *taker)
{
    g_hash_table_unref(taker->sightings);
}

void census_sample(struct census_taker *taker, const struct observation *observation)
{
    const struct sample *sample = &observation->sample;
    bool optimised =
        observation->in_java && observation->body.tier >= taker->tiers->first_optimised;
    struct sighting sighting = {sample->time, optimised ? observation->body.method : 0,
                                !observation->in_java && (int)sample->category >= TIER_COUNT};
    g_hash_table_insert(taker->sightings, GINT_TO_POINTER(sample->inner_tid),
                        g_memdup2(&sighting, sizeof sighting));
}

static void follow_pause(struct census_taker *taker, const struct health *health)
{
    if (health->paused != 1 || health->totals.safepoints != taker->safepoints ||
        health->pause_id != taker->pause_id)
        taker->pause_polls = 0;
    taker->safepoints = health->totals.safepoints;
    taker->pause_id = health->pause_id;
    if (health->paused == 1 && taker->pause_polls++ == 0)
        taker->pause_seen = health->time;
    bool told_apart = taker->safepoints != HEALTH_UNKNOWN || taker->pause_id;
    bool same = taker->pause_polls >= (told_apart ? 1 : SURE_POLLS);
    taker->open_pause = same ? health->time - taker->pause_seen : 0;
}

/* A thread that waits for a CPU is late wherever it is. So where threads do, Java code is blamed
 * only if it was seen to run on after the pause had been asked for. */
static void blame_latecomer(struct census_taker *taker, const GArray *noted, bool crowded,
                            Locations *locations)
{
    const struct noted_thread *culprit = NULL;
    struct sighting last = {0};
    bool in_java = false;
    taker->late = false;
    for (guint i = 0; i < noted->len; i++) {
        const struct noted_thread *thread = &g_array_index(noted, struct noted_thread, i);
        if (thread->note != NOTE_LATE_IN_JAVA && thread->note != NOTE_LATE_IN_VM)
            continue;
        taker->late = true;
        in_java |= thread->note == NOTE_LATE_IN_JAVA;
        const struct sighting *sighting =
            g_hash_table_lookup(taker->sightings, GINT_TO_POINTER(thread->inner_tid));
        if (sighting && sighting->time > last.time) {
            culprit = thread;
            last = *sighting;
        }
    }
    bool ran_on = taker->open_pause > 0 && last.time > taker->pause_seen;
    if (!culprit || (crowded && in_java && !ran_on))
        return;
    taker->late_tid = culprit->inner_tid;
    taker->late_method = culprit->note == NOTE_LATE_IN_JAVA ? last.optimised : culprit->method;
    if (culprit->note == NOTE_LATE_IN_JAVA) {
        locations_add(locations, last.optimised, WHOLE_METHOD, AMOUNT_LATE_IN_LOOP, 1);
    } else if (last.native) {
        locations_add(locations, culprit->method, culprit->bci, AMOUNT_LATE_IN_VM, 1);
        locations_add(locations, culprit->method, culprit->bci, AMOUNT_LATE_ALLOCATING,
                      culprit->allocates);
    }
}

/* A thread that the VM has let go looks stalled until it gets a CPU. One thread stands for all, and
 * stays the same while it can, since finding its id may take long. */
static bool stall_is_real(struct census_taker *taker, const struct target *target,
                          const GArray *noted)
{
    pid_t inner_tid = 0;
    for (guint i = 0; i < noted->len; i++) {
        const struct noted_thread *thread = &g_array_index(noted, struct noted_thread, i);
        if (thread->note == NOTE_STALLED && (!inner_tid || thread->inner_tid == taker->witness))
            inner_tid = thread->inner_tid;
    }
    if (inner_tid && inner_tid != taker->witness) {
        taker->witness = inner_tid;
        taker->outer_witness = sched_outer_tid(target, inner_tid);
    }
    struct sched sched;
    /* Some waits spin. */
    const struct sighting *seen = g_hash_table_lookup(taker->sightings, GINT_TO_POINTER(inner_tid));
    return inner_tid && sched_read(target, taker->outer_witness, &sched) &&
           (!sched.runnable || (seen && seen->native));
}

/* Returns whether one of them was allocating. */
static bool add_stalls(const GArray *noted, Locations *locations)
{
    bool allocating = false;
    for (guint i = 0; i < noted->len; i++) {
        const struct noted_thread *thread = &g_array_index(noted, struct noted_thread, i);
        locations_add(locations, thread->method, WHOLE_METHOD, AMOUNT_STALLED,
                      thread->note == NOTE_STALLED);
        allocating |= thread->note == NOTE_STALLED && thread->allocates;
    }
    return allocating;
}

void census_poll(struct census_taker *taker, struct health_reader *reader,
                 const struct health *health, bool crowded, struct census_totals *totals,
                 Locations *locations)
{
    g_autoptr(GArray) noted = g_array_new(FALSE, FALSE, sizeof(struct noted_thread));
    struct census census = {.noted = noted};
    follow_pause(taker, health);
    if (health->time >= taker->next_census && health_census(reader, &census)) {
        taker->next_census = health->time + census_pause(taker->window, census.threads);
        blame_latecomer(taker, noted, crowded, locations);
        bool stalled = stall_is_real(taker, reader->runtime->target, noted);
        bool allocating = stalled && add_stalls(noted, locations);
        census_totals_merge(totals, &(struct census_totals){1, stalled, taker->late, allocating});
    }
    g_hash_table_remove_all(taker->sightings);
}
