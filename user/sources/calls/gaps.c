// SPDX-License-Identifier: MIT
#include "sources/calls/gaps.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <stdatomic.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/lock.h"
#include "base/periodic.h"
#include "sources/calls/breakpoints.h"

/* Calls are few if under one period in RARE_SHARE had any, over this time. */
static const nanos rare_time = 2 * SECOND;
enum {
    RARE_SHARE = 20
};

struct watched_thread {
    pid_t tid; /* 0 if the slot is free */
    struct breakpoint *group;
};

struct gaps {
    struct gaps_options options;
    struct periodic listing;
    pthread_t closer;
    atomic_bool ending, rare, refused;
    _Atomic nanos blind;

    pthread_mutex_t mutex; /* for changes of the rest */
    uint32_t slots_used;
    struct watched_thread threads[TRACE_THREADS];
};

/* A thread that has ended is no failure. */
static struct breakpoint *new_group(struct gaps *gaps, pid_t tid)
{
    struct breakpoint *group = breakpoint_group(tid, gaps->options.points, gaps->options.program);
    if (!group && errno != ESRCH)
        gaps->refused = true;
    return group;
}

/* With new breakpoints, since recent kernels ignore one that has gone off and is enabled again.
 * True if any was open. */
static bool close_gaps(struct gaps *gaps)
{
    HOLD(&gaps->mutex);
    bool any = false;
    for (uint32_t slot = 0; slot < gaps->slots_used; slot++) {
        volatile struct gap *gap = &gaps->options.shared[slot];
        struct watched_thread *thread = &gaps->threads[slot];
        if (gap->opened == gap->closed || !thread->group)
            continue;
        breakpoint_clear(thread->group);
        uint32_t opened = gap->opened;
        thread->group = new_group(gaps, thread->tid);
        gap->closed_at = (uint64_t)clock_now();
        __atomic_store_n(&gap->closed, opened, __ATOMIC_RELEASE);
        any = true;
    }
    return any;
}

static void *keep_closing(void *context)
{
    struct gaps *gaps = context;
    pthread_setname_np(pthread_self(), "gaps");
    prctl(PR_SET_TIMERSLACK, 1);
    setpriority(PRIO_PROCESS, (id_t)gettid(), PRIO_MIN);
    nanos period = gaps->options.period, last = clock_now(), counted_from = last, busy = 0;
    while (!gaps->ending) {
        clock_sleep(period);
        busy += close_gaps(gaps) ? period : 0;
        nanos now = clock_now();
        gaps->blind += now - last > gaps->options.threshold ? now - last : 0;
        last = now;
        if (now - counted_from >= rare_time) {
            gaps->rare = busy < (now - counted_from) / RARE_SHARE;
            counted_from = now;
            busy = 0;
        }
    }
    return NULL;
}

/* Returns what the slot had. */
static struct watched_thread replace(struct gaps *gaps, uint32_t slot, struct watched_thread thread)
{
    HOLD(&gaps->mutex);
    struct watched_thread before = gaps->threads[slot];
    gaps->threads[slot] = thread;
    gaps->slots_used = MAX(gaps->slots_used, slot + 1);
    return before;
}

static void unwatch(struct gaps *gaps, uint32_t slot)
{
    struct watched_thread thread = replace(gaps, slot, (struct watched_thread){0});
    breakpoint_clear(thread.group);
    bpf_map_delete_elem(gaps->options.slots, &thread.tid);
}

static void watch(struct gaps *gaps, uint32_t slot, pid_t tid)
{
    gaps->options.shared[slot] = (struct gap){0};
    bpf_map_update_elem(gaps->options.slots, &tid, &slot, BPF_ANY);
    replace(gaps, slot, (struct watched_thread){tid, new_group(gaps, tid)});
}

static void watch_all(struct gaps *gaps, const GArray *tids)
{
    g_autoptr(GHashTable) unwatched = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < tids->len; i++)
        g_hash_table_add(unwatched, GINT_TO_POINTER(g_array_index(tids, pid_t, i)));
    for (uint32_t slot = 0; slot < gaps->slots_used; slot++) {
        pid_t tid = gaps->threads[slot].tid;
        if (tid && !g_hash_table_remove(unwatched, GINT_TO_POINTER(tid)))
            unwatch(gaps, slot);
    }
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, unwatched);
    uint32_t slot = 0;
    for (void *tid; !gaps->refused && g_hash_table_iter_next(&iterator, &tid, NULL);) {
        while (gaps->threads[slot].tid)
            slot++;
        watch(gaps, slot, GPOINTER_TO_INT(tid));
    }
}

bool gaps_follow_threads(struct gaps *gaps)
{
    if (periodic_begin(&gaps->listing, 1)) {
        g_autoptr(GArray) tids = target_threads(gaps->options.target);
        periodic_end(&gaps->listing);
        if (tids && tids->len > TRACE_THREADS)
            return false;
        if (tids)
            watch_all(gaps, tids);
    }
    return !gaps->refused;
}

struct gaps *gaps_start(const struct gaps_options *options)
{
    struct gaps *gaps = g_new0(struct gaps, 1);
    gaps->options = *options;
    gaps->listing = (struct periodic){10 * MILLISECOND, SECOND, .share = 0.005};
    pthread_mutex_init(&gaps->mutex, NULL);
    if (pthread_create(&gaps->closer, NULL, keep_closing, gaps) != 0) {
        g_free(gaps);
        return NULL;
    }
    if (gaps_follow_threads(gaps))
        return gaps;
    gaps_stop(gaps);
    return NULL;
}

void gaps_stop(struct gaps *gaps)
{
    gaps->ending = true;
    pthread_join(gaps->closer, NULL);
    for (uint32_t slot = 0; slot < gaps->slots_used; slot++)
        unwatch(gaps, slot);
    pthread_mutex_destroy(&gaps->mutex);
    g_free(gaps);
}

nanos gaps_take_blind_time(struct gaps *gaps)
{
    return atomic_exchange(&gaps->blind, 0);
}

bool gaps_are_rare(const struct gaps *gaps)
{
    return gaps->rare;
}
