// SPDX-License-Identifier: MIT
/* Elapsed time is the CPU clock's samples of the threads that run, and the waits of all others.
 * Some of those waits are for locks. */
#include "base/log.h"
#include "sources/waits/locks.h"

struct waiting {
    struct source_host *host;
    struct waits *waits;
    struct locks *locks; /* NULL unless they are wanted */
};

static void emit_wall(struct source_host *host, struct sample sample)
{
    sample.measure = MEASURE_WALL;
    sample.in_counter_site = sample.sites_unknown = false;
    if (source_wants(host, MEASURE_WALL))
        host->handlers->sample(&(struct observation){.sample = sample}, host->handlers->context);
}

static void on_ticks(struct waiter *waiter, const struct sample *sample, bool claimed,
                     void *context)
{
    const struct waiting *waiting = context;
    emit_wall(waiting->host, *sample);
    if (waiting->locks && !claimed)
        locks_count(waiting->locks, waiter, sample);
}

static void on_clock(struct source_host *host, const struct observation *observation)
{
    struct sample sample = observation->sample;
    sample.state = JAVA_RUNNING;
    emit_wall(host, sample);
}

static void *open_waiting(struct source_host *host, GError **error)
{
    g_autofree struct waiting *waiting = g_new0(struct waiting, 1);
    waiting->host = host;
    if (!(waiting->waits = waits_open(host, on_ticks, waiting, error)))
        return NULL;
    if (source_wants(host, MEASURE_LOCK))
        waiting->locks = locks_new(host, waiting->waits);
    return g_steal_pointer(&waiting);
}

static void close_waiting(void *source)
{
    struct waiting *waiting = source;
    locks_free(waiting->locks);
    waits_close(waiting->waits);
    g_free(waiting);
}

static bool add(void *source, const struct runtime *runtime, G_GNUC_UNUSED GError **error)
{
    const struct waiting *waiting = source;
    const char *lacks = runtime->ops->threads->lacks;
    if (waiting->locks && lacks)
        log_warning("JVM %d: %s, so its lock profile lacks monitors and owners",
                    runtime->target->pid, lacks);
    waits_add(waiting->waits, runtime->target->pid);
    return true;
}

static void forget(void *waiting, pid_t pid)
{
    waits_remove(((struct waiting *)waiting)->waits, pid);
}

static void take(void *waiting, const struct raw_sample *raw)
{
    waits_take(((struct waiting *)waiting)->waits, raw);
}

static void advance(void *source, nanos now)
{
    struct waiting *waiting = source;
    if (!waits_advance(waiting->waits, now))
        return;
    if (waiting->locks)
        locks_look(waiting->locks, now);
    waits_keep_pace(waiting->waits, now);
}

static void flush(void *waiting, nanos now)
{
    waits_flush(((struct waiting *)waiting)->waits, now);
}

static void finish(void *waiting, nanos end)
{
    waits_finish(((struct waiting *)waiting)->waits, end);
}

const struct source_ops waits_source = {
    .marks = SAMPLE_OF_WAITS,
    .ticks = true,
    .open = open_waiting,
    .close = close_waiting,
    .add = add,
    .remove = forget,
    .take = take,
    .clock = on_clock,
    .advance = advance,
    .flush = flush,
    .finish = finish,
};
