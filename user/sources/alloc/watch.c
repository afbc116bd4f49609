// SPDX-License-Identifier: MIT
#include "sources/alloc/watch.h"

#include <errno.h>
#include <math.h>
#include <pthread.h>
#include <semaphore.h>

#include "sources/alloc/eden.h"
#include "sources/alloc/pace.h"

/* Short, since a JVM may overflow its buffers all the time. */
static const nanos first_window = 5 * MILLISECOND;
static const nanos longest_window = SECOND;

struct alloc_watch {
    const struct target *target;
    struct alloc_probe *probe;
    volatile struct alloc_jvm *shared;
    struct breakpoint *eden; /* NULL while it is out */
    struct eden_plan plan;
    uint64_t expiries;
    struct alloc_pace pace;
    struct alloc_cycle totals;
    pthread_t thread;
    sem_t stop;
};

/* False if it is time to stop. */
static bool sleep_until(struct alloc_watch *watch, nanos until)
{
    struct timespec deadline = {until / SECOND, until % SECOND};
    return TEMP_FAILURE_RETRY(sem_clockwait(&watch->stop, CLOCK_MONOTONIC, &deadline)) != 0;
}

static struct alloc_cycle read_totals(const struct alloc_watch *watch)
{
    const volatile struct alloc_jvm *shared = watch->shared;
    return (struct alloc_cycle){clock_now(),
                                0,
                                target_cpu_time(watch->target),
                                shared->hits,
                                shared->seen + shared->unseen,
                                shared->seen,
                                shared->taken};
}

/* Each part may keep the kernel for longer than a window lasts, so none counts until all are in. */
static bool put_in(struct alloc_watch *watch)
{
    struct alloc_probe *probe = watch->probe;
    if (watch->plan.watches)
        watch->eden = breakpoint_watch(watch->shared->layout.eden_top, probe->eden_program, NULL);
    if (!uprobe_set(&probe->uprobe))
        return false;
    watch->expiries = watch->shared->expiries;
    breakpoint_enable(watch->eden, &probe->traits);
    watch->shared->is_open = true;
    return true;
}

static void take_out(struct alloc_watch *watch)
{
    watch->shared->is_open = false;
    g_clear_pointer(&watch->eden, breakpoint_clear);
    uprobe_clear(&watch->probe->uprobe);
}

static bool is_in(const struct alloc_watch *watch)
{
    return watch->probe->uprobe.link_count > 0 && watch->expiries == watch->shared->expiries;
}

static void publish(struct alloc_watch *watch)
{
    watch->shared->scale = (uint64_t)llround(watch->pace.scale * ALLOC_UNIT_SCALE);
    watch->shared->deadline = (uint64_t)(clock_now() + longest_window);
    watch->shared->interval = watch->pace.interval;
    watch->shared->sees_all = watch->pace.sees_all;
}

static void plan_eden(struct alloc_watch *watch, const struct alloc_cycle *cycle)
{
    struct eden_news news = {watch->shared->misses, watch->eden, cycle->hits, cycle->seen,
                             cycle->taken};
    eden_plan_update(&watch->plan, &news, watch->pace.age);
    watch->pace.watches = watch->plan.watches;
    watch->pace.sees_all = watch->plan.watches || watch->plan.is_needless;
}

/* A cycle ends with its window, in which the threads have told what they did in the gap. */
static void end_cycle(struct alloc_watch *watch, nanos window_start)
{
    struct alloc_cycle now = read_totals(watch), before = watch->totals;
    watch->totals = now;
    struct alloc_cycle cycle = {now.length - before.length,   now.length - window_start,
                                MAX(now.cpu - before.cpu, 0), now.hits - before.hits,
                                now.bytes - before.bytes,     now.seen - before.seen,
                                now.taken - before.taken};
    bool watched = watch->plan.watches;
    if (watch->probe->eden_program >= 0)
        plan_eden(watch, &cycle);
    alloc_pace_update(&watch->pace, &cycle);
    if (watch->plan.watches && !watched) {
        alloc_pace_add_watchpoint(&watch->pace);
        /* Else the threads would now report all that went unseen before. */
        watch->shared->since = (uint64_t)now.length;
    }
}

static nanos about(double share)
{
    return (nanos)(share * ALLOC_CYCLE * g_random_double_range(0.5, 1.5));
}

static void *keep_pace(void *argument)
{
    struct alloc_watch *watch = argument;
    pthread_setname_np(pthread_self(), "pace");
    nanos start = watch->totals.length, window = first_window;
    while (sleep_until(watch, start + window)) {
        end_cycle(watch, start);
        double duty = watch->pace.duty;
        start = watch->totals.length;
        if (duty < 1 || watch->eden || !is_in(watch)) {
            take_out(watch);
            if (!sleep_until(watch, start + about(1 - duty)))
                break;
            watch->shared->window++;
            publish(watch);
            /* If it fails, the bytes go unseen, and the next cycle tries again. */
            if (target_alive(watch->target))
                put_in(watch);
            start = clock_now();
        }
        publish(watch);
        window = about(duty);
    }
    take_out(watch);
    return NULL;
}

struct alloc_watch *alloc_watch_start(const struct target *target, struct alloc_probe *probe,
                                      struct alloc_jvm *shared, uint64_t interval, GError **error)
{
    g_autofree struct alloc_watch *watch = g_new(struct alloc_watch, 1);
    *watch = (struct alloc_watch){target, probe, .shared = shared};
    alloc_pace_start(&watch->pace, interval);
    watch->pace.sees_all = !shared->layout.eden_top;
    publish(watch);
    shared->since = (uint64_t)clock_now();
    shared->window = 0;
    if (!put_in(watch)) {
        uprobe_refused(errno, error);
        return NULL;
    }
    watch->totals = read_totals(watch);
    sem_init(&watch->stop, 0, 0);
    if (pthread_create(&watch->thread, NULL, keep_pace, watch) == 0)
        return g_steal_pointer(&watch);
    take_out(watch);
    g_set_error(error, JITCTL_ERROR, ERROR_FAILED,
                "cannot start a thread; raise the limit on processes");
    return NULL;
}

void alloc_watch_end(struct alloc_watch *watch)
{
    sem_post(&watch->stop);
}

void alloc_watch_stop(struct alloc_watch *watch)
{
    if (!watch)
        return;
    alloc_watch_end(watch);
    pthread_join(watch->thread, NULL);
    sem_destroy(&watch->stop);
    g_free(watch);
}
