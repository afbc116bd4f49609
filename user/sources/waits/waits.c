// SPDX-License-Identifier: MIT
#include "sources/waits/waits.h"

#include <string.h>

#include "base/log.h"
#include "sources/waits/kept.h"
#include "sources/waits/pace.h"
#include "sources/waits/readers.h"
#include "sources/waits/reason.h"
#include "sources/waits/switches.h"

enum {
    LOOKS_PER_DRAIN = 8, /* so that the largest stacks fit in the buffer */
    MAX_RETRIES = 2,
};

/* The latter is a little over the history's period, which asks for a flush anyway. */
static const nanos flush_period = SECOND, thrifty_flush_period = 11 * SECOND;
/* That a thread was woken is heard only once it runs. So the last ticks are held back. */
static const nanos flush_lag = 200 * MILLISECOND;

struct waits {
    struct source_host *host;
    ticks_handler *handle;
    void *context;
    struct switches *switches;
    struct readers *readers;

    GHashTable *waiters; /* a set */
    GHashTable *fresh;   /* a set of those that have `raw` */
    GHashTable *unseen;  /* the tids of those that wait with no copy */
    struct pace pace;
    nanos start, end; /* of the ticks of the present period */
    nanos last_tick, next_flush;
    uint64_t dropped;
    struct sample *caught;
};

static void end_wait(struct waits *waits, struct waiter *waiter)
{
    g_hash_table_remove(waits->fresh, waiter);
    g_free(waiter->raw);
    sample_release(waiter->sample);
    *waiter = (struct waiter){waiter->key, .tid = waiter->tid};
}

static void free_waiter(void *pointer)
{
    struct waiter *waiter = pointer;
    g_free(waiter->raw);
    sample_release(waiter->sample);
    g_free(waiter);
}

static guint key_hash(gconstpointer key)
{
    return ((const struct thread_key *)key)->pid * 31 + ((const struct thread_key *)key)->inner_tid;
}

static gboolean key_equal(gconstpointer a, gconstpointer b)
{
    return memcmp(a, b, sizeof(struct thread_key)) == 0;
}

struct waits *waits_open(struct source_host *host, ticks_handler *handle, void *context,
                         GError **error)
{
    double share = host->options.tick_share;
    struct switches *switches = switches_open(host->sampler, host->period, share > 0, error);
    if (!switches)
        return NULL;
    struct waits waits = {
        host,
        handle,
        context,
        switches,
        readers_new(),
        .waiters = g_hash_table_new_full(key_hash, key_equal, free_waiter, NULL),
        .fresh = g_hash_table_new(NULL, NULL),
        .unseen = g_hash_table_new(NULL, NULL),
        .next_flush = clock_now() + flush_period,
        .pace = {share, clock_now()},
        .end = INT64_MAX,
    };
    return g_memdup2(&waits, sizeof waits);
}

void waits_close(struct waits *waits)
{
    switches_close(waits->switches);
    readers_free(waits->readers);
    g_hash_table_unref(waits->waiters);
    g_hash_table_unref(waits->fresh);
    g_hash_table_unref(waits->unseen);
    g_free(waits);
}

void waits_add(struct waits *waits, pid_t pid)
{
    switches_meet(waits->switches, pid);
}

void waits_remove(struct waits *waits, pid_t pid)
{
    readers_forget(waits->readers, pid);
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, waits->waiters);
    for (struct waiter *waiter; g_hash_table_iter_next(&iterator, (void **)&waiter, NULL);) {
        if (waiter->key.pid != (uint32_t)pid)
            continue;
        end_wait(waits, waiter);
        g_hash_table_iter_remove(&iterator);
    }
}

bool waits_status(struct waits *waits, struct thread_key thread, const struct wait_details *wait,
                  struct thread_status *status)
{
    const struct runtime *runtime = waits->host->runtime(waits->host, (pid_t)thread.pid);
    return runtime && switches_still_waits(waits->switches, wait) &&
           readers_status(waits->readers, runtime, (pid_t)thread.inner_tid, status) &&
           switches_still_waits(waits->switches, wait);
}

static enum java_state state_of(struct waits *waits, const struct waiter *waiter,
                                const struct observation *seen)
{
    if (waiter->wait.woken == waiter->wait.since)
        return JAVA_RUNNABLE;
    enum java_state state = reason_state(seen);
    if (state != JAVA_UNKNOWN)
        return state;
    struct thread_status status;
    if (waits_status(waits, waiter->key, &waiter->wait, &status) && status.state != JAVA_UNKNOWN &&
        status.state != JAVA_RUNNING)
        return status.state;
    bool in_library = seen->java_frame && seen->java_frame->native_method;
    return seen->knows_waits || in_library ? JAVA_WAITING : JAVA_UNKNOWN;
}

/* A thread that copies its own stack finds the copying on it. */
static void drop_own_frames(struct raw_sample *raw)
{
    for (size_t i = raw->kernel_depth; i-- > 0;) {
        const char *name = raw->kernel_frames[i]->name;
        if (strstr(name, "bpf_") || strstr(name, "sched_switch")) {
            raw->kernel_frames += i + 1;
            raw->kernel_depth -= i + 1;
            return;
        }
    }
}

/* A stack may have been copied before its JVM had started, or its thread was described. */
static bool is_doubtful(const struct observation *seen, const struct raw_sample *raw)
{
    return seen->sample.failed ||
           (!(raw->flags & SAMPLE_DESCRIBED) && seen->description && seen->description->side.start);
}

static void unwind(struct waits *waits, struct waiter *waiter)
{
    g_autofree struct raw_sample *raw = g_steal_pointer(&waiter->raw);
    g_hash_table_remove(waits->fresh, waiter);
    drop_own_frames(raw);
    const struct observation *seen = waits->host->observe(waits->host, raw);
    if (!seen)
        return;
    struct sample *sample = sample_keep(&seen->sample);
    sample->state = state_of(waits, waiter, seen);
    sample->idle =
        sample->state != JAVA_RUNNABLE && sample->state != JAVA_BLOCKED && reason_is_idle(sample);
    sample_release(waiter->sample);
    waiter->sample = sample;
    waiter->is_doubtful = is_doubtful(seen, raw);
    waiter->stack_hash = 0;
    for (size_t i = 0; i < sample->depth; i++)
        waiter->stack_hash = waiter->stack_hash * 31 + g_direct_hash(sample->frames[i]);
}

static int64_t ticks_between(const struct waits *waits, nanos from, nanos until)
{
    nanos period = waits->host->period;
    return MAX(MIN(until, waits->end) / period - MAX(from, waits->start) / period, 0);
}

static struct sample take_ticks(const struct waits *waits, struct waiter *waiter, nanos now)
{
    nanos period = waits->host->period;
    int64_t ticks = ticks_between(waits, waiter->counted, now);
    struct sample sample = *waiter->sample;
    sample.time = (MAX(waiter->counted, waits->start) / period + 1) * period;
    sample.value = ticks * period;
    sample.repeats = (uint32_t)ticks - 1;
    waiter->counted = now;
    return sample;
}

struct sample waits_claim(const struct waits *waits, struct waiter *waiter, nanos now)
{
    struct sample sample = take_ticks(waits, waiter, now);
    waits->handle(waiter, &sample, true, waits->context);
    return sample;
}

static void hand_over(struct waits *waits, struct waiter *waiter, nanos until, bool is_woken)
{
    if (ticks_between(waits, waiter->counted, until) == 0)
        return;
    if (waiter->raw)
        unwind(waits, waiter);
    if (!waiter->sample)
        return;
    struct sample sample = take_ticks(waits, waiter, until);
    sample.state = is_woken ? JAVA_RUNNABLE : sample.state;
    sample.idle &= !is_woken;
    waits->handle(waiter, &sample, false, waits->context);
}

static void report_loss(const struct waits *waits, const struct raw_sample *news,
                        enum measure measure, nanos until)
{
    struct source_host *host = waits->host;
    int64_t ticks = ticks_between(waits, (nanos)news->wait.since, until);
    struct loss loss = {news->time, ticks * host->period, news->pid,
                        news->tid,  (uint64_t)ticks,      measure};
    if (ticks > 0 && source_wants(host, measure) && host->handlers->loss &&
        host->runtime(host, news->pid))
        host->handlers->loss(&loss, host->handlers->context);
}

static void take_resumed(struct waits *waits, struct waiter *waiter, const struct raw_sample *news)
{
    nanos woken = (nanos)news->wait.woken ?: news->time;
    if (waiter->wait.since == news->wait.since) {
        hand_over(waits, waiter, woken, false);
        hand_over(waits, waiter, news->time, true);
    } else {
        report_loss(waits, news, MEASURE_WALL, news->time);
        report_loss(waits, news, MEASURE_LOCK, woken); /* any sleep may have been for a lock */
    }
    end_wait(waits, waiter);
}

static void take_copy(struct waits *waits, struct waiter *waiter, const struct raw_sample *raw)
{
    if (waiter->wait.since != raw->wait.since) {
        end_wait(waits, waiter);
        waiter->counted = (nanos)raw->wait.since;
    }
    waiter->wait = raw->wait;
    g_free(waiter->raw);
    waiter->raw = raw_sample_copy(raw);
    g_hash_table_add(waits->fresh, waiter);
}

static struct waiter *waiter_of(struct waits *waits, const struct raw_sample *raw)
{
    struct waiter wanted = {{(uint32_t)raw->pid, (uint32_t)raw->inner_tid}, .tid = raw->tid};
    struct waiter *waiter = g_hash_table_lookup(waits->waiters, &wanted);
    if (!waiter)
        g_hash_table_add(waits->waiters, waiter = g_memdup2(&wanted, sizeof wanted));
    waiter->tid = raw->tid;
    return waiter;
}

static void take_asked(struct waits *waits, const struct raw_sample *raw)
{
    const struct observation *seen = waits->host->observe(waits->host, raw);
    sample_release(waits->caught);
    waits->caught = seen ? sample_keep(&seen->sample) : NULL;
}

void waits_take(struct waits *waits, const struct raw_sample *raw)
{
    if (raw->flags & SAMPLE_ASKED) {
        take_asked(waits, raw);
        return;
    }
    struct waiter *waiter = waiter_of(waits, raw);
    if (raw->flags & SAMPLE_LEFT) {
        g_hash_table_add(waits->unseen, GINT_TO_POINTER(raw->tid));
    } else if (raw->flags & SAMPLE_RESUMED) {
        take_resumed(waits, waiter, raw);
    } else if (raw->flags & SAMPLE_ENDED) {
        end_wait(waits, waiter);
        g_hash_table_remove(waits->waiters, waiter);
    } else {
        take_copy(waits, waiter, raw);
    }
}

struct sample *waits_catch(struct waits *waits, struct thread_key thread)
{
    const struct waiter *waiter = g_hash_table_lookup(waits->waiters, &thread);
    g_clear_pointer(&waits->caught, sample_release);
    if (waiter && switches_look(waits->switches, waiter->tid, LOOK_NOW))
        waits->host->drain(waits->host);
    return g_steal_pointer(&waits->caught);
}

static void unwind_fresh(struct waits *waits, nanos now)
{
    g_autoptr(GList) fresh = g_hash_table_get_keys(waits->fresh);
    for (const GList *item = fresh; item; item = item->next)
        if (ticks_between(waits, ((struct waiter *)item->data)->counted, now) > 0)
            unwind(waits, item->data);
}

static void look_at(struct waits *waits, const GList *tids, enum look_kind kind)
{
    unsigned copies = 0;
    for (const GList *item = tids; item; item = item->next) {
        if (!switches_look(waits->switches, GPOINTER_TO_INT(item->data), kind))
            continue;
        if (++copies % LOOKS_PER_DRAIN == 0)
            waits->host->drain(waits->host);
        /* Thousands of copies would take much memory. */
        if (copies % (32 * LOOKS_PER_DRAIN) == 0)
            unwind_fresh(waits, INT64_MAX);
    }
    if (copies > 0)
        waits->host->drain(waits->host);
}

/* With news lost, any wait may have ended unheard, and any thread be waiting unreported. */
static void recover(struct waits *waits)
{
    uint64_t dropped = switches_dropped(waits->switches);
    if (dropped == waits->dropped)
        return;
    waits->dropped = dropped;
    waits->host->drain(waits->host);
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, waits->waiters);
    for (struct waiter *waiter; g_hash_table_iter_next(&iterator, (void **)&waiter, NULL);) {
        if (waiter->wait.since && switches_still_waits(waits->switches, &waiter->wait))
            continue;
        end_wait(waits, waiter);
        g_hash_table_add(waits->unseen, GINT_TO_POINTER(waiter->tid));
    }
}

static void look_again(struct waits *waits)
{
    g_autoptr(GList) tids = NULL;
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, waits->waiters);
    for (struct waiter *waiter; g_hash_table_iter_next(&iterator, (void **)&waiter, NULL);)
        if (waiter->is_doubtful && waiter->retries++ < MAX_RETRIES)
            tids = g_list_prepend(tids, GINT_TO_POINTER(waiter->tid));
    look_at(waits, tids, LOOK_AGAIN);
}

/* A profile takes a stack far faster right after an equal one. */
static int by_stack(gconstpointer left, gconstpointer right)
{
    const struct waiter *a = *(void *const *)left, *b = *(void *const *)right;
    return (a->stack_hash > b->stack_hash) - (a->stack_hash < b->stack_hash);
}

static void flush(struct waits *waits, nanos until)
{
    waits->next_flush = clock_now() + (waits->pace.share > 0 ? thrifty_flush_period : flush_period);
    look_again(waits);
    g_autoptr(GPtrArray) waiting = g_ptr_array_new();
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, waits->waiters);
    for (struct waiter *waiter; g_hash_table_iter_next(&iterator, (void **)&waiter, NULL);)
        if (waiter->wait.since)
            g_ptr_array_add(waiting, waiter);
    g_ptr_array_sort(waiting, by_stack);
    for (guint i = 0; i < waiting->len; i++)
        hand_over(waits, waiting->pdata[i], until, false);
}

static void catch_up(struct waits *waits, nanos now)
{
    recover(waits);
    g_autoptr(GList) unseen = g_hash_table_get_keys(waits->unseen);
    g_hash_table_remove_all(waits->unseen);
    look_at(waits, unseen, LOOK_WAIT);
    unwind_fresh(waits, now);
}

void waits_keep_pace(struct waits *waits, nanos now)
{
    if (waits->pace.share == 0)
        return;
    struct source_host *host = waits->host;
    nanos cost = host->tick_cost + switches_copy_time(waits->switches);
    nanos period = pace_review(&waits->pace, host->period, cost, now);
    if (period == host->period)
        return;
    /* Or each change would seem to call for another. */
    waits->pace.cost -= thread_cpu_time();
    flush(waits, now);
    waits->pace.cost += thread_cpu_time();
    waits->start = now;
    host->set_period(host, period);
    switches_set_period(waits->switches, host->period);
    log_debug("waits are sampled every %s", duration_text(host->period).text);
}

bool waits_advance(struct waits *waits, nanos now)
{
    if (ticks_between(waits, waits->last_tick, now) == 0)
        return false;
    waits->last_tick = now;
    catch_up(waits, now);
    if (now >= waits->next_flush)
        flush(waits, now - flush_lag);
    return true;
}

void waits_flush(struct waits *waits, nanos now)
{
    catch_up(waits, now);
    flush(waits, now);
}

void waits_finish(struct waits *waits, nanos end)
{
    waits->end = end;
    waits_flush(waits, end);
    if (switches_overflowed(waits->switches))
        log_warning("the profile lacks the waits of all threads beyond the first %d",
                    WAITS_MAX_THREADS);
}

GPtrArray *waits_due(const struct waits *waits, nanos now)
{
    GPtrArray *due = g_ptr_array_new();
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, waits->waiters);
    for (struct waiter *waiter; g_hash_table_iter_next(&iterator, (void **)&waiter, NULL);)
        if (waiter->sample && waiter->note.is_lock != LOCK_NO &&
            ticks_between(waits, waiter->counted, now) > 0)
            g_ptr_array_add(due, waiter);
    return due;
}
