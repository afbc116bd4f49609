// SPDX-License-Identifier: MIT
#include "observe/optimiser.h"

/* A little under a second, so that a caller that ticks every second closes one each time. */
static const nanos period_length = 900 * MILLISECOND;

/* Of one CPU, while it has work: below the first it is starved, until it is above the second. A
 * thread of low priority lives on what others leave, which varies more, so it needs the third. */
static const double starved_share = 0.04, fed_share = 0.08, fed_share_if_outranked = 0.2;

static const nanos stuck_time = 4 * SECOND;
static const nanos full_memory = 10 * SECOND;
/* An ordinary warm-up has a long queue too, and takes longer if its counters are switched off. */
static const nanos backlog_time = 120 * SECOND, drained_time = 2 * SECOND;
enum {
    LONG_QUEUE = 100, /* tasks for each thread */
    SHORT_QUEUE = 10,
};

static bool has_work(const struct compiler *compiler)
{
    bool working = compiler->queue > 0;
    for (unsigned i = 0; i < compiler->thread_count; i++)
        working |= compiler->threads[i].task != 0;
    return working;
}

static bool wants_cpu(const struct compiler *compiler)
{
    bool runnable = false;
    for (unsigned i = 0; i < compiler->thread_count; i++)
        runnable |= compiler->threads[i].sched.runnable;
    return runnable && has_work(compiler);
}

/* The first thread stands for all: it is the one that the VM never retires. */
static bool has_low_priority(const struct compiler *compiler)
{
    return compiler->thread_count > 0 && compiler->threads[0].sched.low_priority;
}

/* A task's time leaves out waiting for a CPU, so that a starved thread does not count as stuck.
 * Nor does one that sleeps because the whole VM is paused or stopped. */
static void add_thread_times(struct optimiser_history *history, const struct health *health,
                             nanos step)
{
    const struct compiler *now = &health->optimiser;
    nanos task_times[MAX_COMPILER_THREADS] = {0};
    for (unsigned i = 0; i < now->thread_count; i++) {
        const struct compiler_thread *thread = &now->threads[i];
        const struct compiler_thread *before =
            compiler_thread_of(&history->last.optimiser, thread->tid);
        if (!before)
            continue;
        ptrdiff_t old = before - history->last.optimiser.threads;
        nanos cpu = thread->sched.cpu - before->sched.cpu;
        bool asleep = !thread->sched.runnable && !before->sched.runnable &&
                      !thread->sched.stopped && health->paused != 1;
        history->period.cpu += cpu;
        history->period.wait += thread->sched.wait - before->sched.wait;
        if (thread->task && thread->task == before->task)
            task_times[i] = history->task_times[old] + (asleep ? step : cpu);
    }
    memcpy(history->task_times, task_times, sizeof task_times);
}

static bool is_starved(const struct optimiser_history *history, const struct compiler *now)
{
    const struct optimiser_period *period = &history->period;
    double share = (double)period->cpu / (double)period->length;
    double fed = has_low_priority(now) ? fed_share_if_outranked : fed_share;
    if (period->wanting * 4 >= period->length * 3)
        return share < (history->starved ? fed : starved_share);
    if (!history->starved || share >= fed)
        return false;
    /* An empty queue proves nothing of a thread that everything else outranks, since the VM drops
     * tasks that wait too long. It must be seen to get a CPU when it wakes. */
    bool served = period->cpu > 0 && period->wait <= period->cpu + MILLISECOND / 2;
    return has_work(now) ? !served : has_low_priority(now) && !served;
}

static void follow_cpu(struct optimiser_history *history, const struct health *health)
{
    nanos step = health->time - history->last.time;
    add_thread_times(history, health, step);
    history->period.length += step;
    if (wants_cpu(&history->last.optimiser) && wants_cpu(&health->optimiser))
        history->period.wanting += step;
    if (history->period.length < period_length)
        return;
    history->starved = is_starved(history, &health->optimiser);
    history->period = (struct optimiser_period){0};
    history->verdict.settled = true;
}

/* Keeps in *since the instant from which a condition has held, and says for how long it has. */
static nanos held_for(nanos *since, bool condition, nanos now)
{
    *since = condition ? (*since ?: now) : 0;
    return condition ? now - *since : 0;
}

static void follow_queue(struct optimiser_history *history, const struct health *health)
{
    int threads = (int)MAX(health->optimiser.thread_count, 1);
    int queue = health->optimiser.queue;
    if (held_for(&history->queue_long_since, queue >= LONG_QUEUE * threads, health->time) >=
        backlog_time)
        history->backlog = true;
    if (held_for(&history->queue_short_since, queue <= SHORT_QUEUE * threads, health->time) >=
        drained_time)
        history->backlog = false;
}

/* A cache that has filled once is full while little is free: what is free is then in fragments. */
static void follow_space(struct optimiser_history *history, const struct health *health)
{
    const struct code_space *code = &health->code;
    bool failed = history->last.time && history->last.code.times_full != HEALTH_UNKNOWN &&
                  code->times_full > history->last.code.times_full;
    bool little_free = code->free != HEALTH_UNKNOWN &&
                       code->free < MIN(MAX(code->capacity / 20, 512 << 10), code->capacity / 4);
    if (failed || (code->has_filled && little_free))
        history->last_full = health->time;
}

static bool all_stuck(const struct optimiser_history *history, const struct compiler *now)
{
    bool stuck = now->thread_count > 0 && (!now->has_spares || now->queue > 0);
    for (unsigned i = 0; i < now->thread_count; i++)
        stuck &= history->task_times[i] >= stuck_time;
    return stuck;
}

G_GNUC_PRINTF(3, 4)
static void say(struct optimiser_verdict *verdict, enum optimiser_state state, const char *format,
                ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_vsnprintf(verdict->reason, sizeof verdict->reason, format, arguments);
    va_end(arguments);
    verdict->state = state;
    verdict->settled |= state != OPTIMISER_HAS_ROOM;
}

static void decide(struct optimiser_history *history, const struct health *health)
{
    struct optimiser_verdict *verdict = &history->verdict;
    if (health->capped_by[0])
        say(verdict, OPTIMISER_CAPPED, "%s keeps the optimiser from running", health->capped_by);
    else if (health->compiler_off)
        say(verdict, OPTIMISER_NO_SPACE, "the JVM has switched its compiler off");
    else if (history->last_full && health->time - history->last_full < full_memory)
        say(verdict, OPTIMISER_NO_SPACE, "the code cache is full");
    else if (history->starved)
        say(verdict, OPTIMISER_STARVED, "the optimiser is starved of CPU");
    else if (all_stuck(history, &health->optimiser))
        say(verdict, OPTIMISER_STUCK, "the optimiser is stuck on one method");
    else if (history->backlog)
        say(verdict, OPTIMISER_BACKLOG, "the optimiser has a backlog of %d methods",
            health->optimiser.queue);
    else
        say(verdict, OPTIMISER_HAS_ROOM, "the optimiser has room");
}

const struct optimiser_verdict *optimiser_judge(struct optimiser_history *history,
                                                const struct health *health)
{
    if (history->last.time)
        follow_cpu(history, health);
    follow_queue(history, health);
    follow_space(history, health);
    decide(history, health);
    history->last = *health;
    return &history->verdict;
}
