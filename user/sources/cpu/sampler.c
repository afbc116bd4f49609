// SPDX-License-Identifier: MIT
/*
 * A sample is unwound one delay after it was taken: 20 ms, or up to 80 ms when only the CPU time of
 * a running JVM is recorded. A process that has ended by then gives a failed stack with only the
 * kernel's frames. So does code first met in a JVM's last delay, and the VM's generated code before
 * its first thread exists.
 *
 * A place that is first met in that last delay can lack its line, even if its method is known.
 */
#include "sources/cpu/sampler.h"

#include "base/lock.h"
#include "base/log.h"
#include "sources/cpu/feed.h"
#include "sources/kernel.h"
#include "target/sched.h"
#include "target/spawn.h"

struct sampler {
    struct sampler_options options;
    struct feed *feed;
    char *why_no_bpf;

    pthread_mutex_t lock; /* over the feed's settings and these three */
    GHashTable *pids;     /* a set */
    struct rate_keeper rate;
    bool stopped;
};

static struct feed *open_bpf(const struct sampler *sampler, GError **error)
{
    if (!kernel_bpf_is_unwanted())
        return bpf_feed_open(&sampler->options, sampler->rate.period, error);
    g_set_error(error, JITCTL_ERROR, ERROR_FAILED,
                "cannot start sampling: JITCTL_SAMPLER=perf rules BPF out; unset it");
    return NULL;
}

static bool open_feed(struct sampler *sampler, GError **error)
{
    if (sampler->options.needs_bpf)
        return (sampler->feed = open_bpf(sampler, error)) != NULL;
    g_autoptr(GError) refusal = NULL;
    if ((sampler->feed = open_bpf(sampler, &refusal)))
        return true;
    sampler->why_no_bpf = g_strdup(kernel_cause(refusal));
    log_debug("sampling without BPF: %s", sampler->why_no_bpf);
    sampler->feed = perf_feed_open(&sampler->options, sampler->rate.period, error);
    return sampler->feed != NULL;
}

struct sampler *sampler_open(const struct sampler_options *options, GError **error)
{
    g_autoptr(Sampler) sampler = g_new0(struct sampler, 1);
    sampler->options = *options;
    sampler->options.latency = options->latency ?: SAMPLER_LATENCY;
    sampler->pids = g_hash_table_new(NULL, NULL);
    pthread_mutex_init(&sampler->lock, NULL);
    rate_start(&sampler->rate, options->interval, 1, clock_now());
    return open_feed(sampler, error) ? g_steal_pointer(&sampler) : NULL;
}

void sampler_close(struct sampler *sampler)
{
    if (!sampler)
        return;
    if (sampler->feed)
        sampler->feed->ops->close(sampler->feed);
    g_hash_table_destroy(sampler->pids);
    pthread_mutex_destroy(&sampler->lock);
    g_free(sampler->why_no_bpf);
    g_free(sampler);
}

const char *sampler_why_no_bpf(const struct sampler *sampler)
{
    return sampler->why_no_bpf;
}

static void apply_period(struct sampler *sampler)
{
    sampler->feed->ops->set_period(sampler->feed, sampler->rate.period);
}

static void run_if_needed(struct sampler *sampler)
{
    sampler->feed->ops->run(sampler->feed, !sampler->stopped && !sampler->options.no_clock &&
                                               g_hash_table_size(sampler->pids) > 0);
}

static bool add_process(struct sampler *sampler, pid_t pid, bool from_exec, GError **error)
{
    HOLD(&sampler->lock);
    if (!sampler->feed->ops->add(sampler->feed, pid, from_exec, error))
        return false;
    /* A rate is measured from the first target on, and starts from the most that it may use. */
    if (g_hash_table_size(sampler->pids) == 0 && sampler->rate.interval.rate > 0) {
        rate_start(&sampler->rate, sampler->rate.interval, MAX(sched_busy_cpus(), 1), clock_now());
        apply_period(sampler);
    }
    g_hash_table_add(sampler->pids, GINT_TO_POINTER(pid));
    run_if_needed(sampler);
    return true;
}

bool sampler_add(struct sampler *sampler, const struct target *target, GError **error)
{
    if (!add_process(sampler, target->pid, false, error))
        return false;
    /* Only if it still lives was the pid still its own. */
    if (target_check_alive(target, error))
        return true;
    sampler_remove(sampler, target->pid);
    return false;
}

void sampler_remove(struct sampler *sampler, pid_t pid)
{
    HOLD(&sampler->lock);
    sampler->feed->ops->remove(sampler->feed, pid);
    g_hash_table_remove(sampler->pids, GINT_TO_POINTER(pid));
    run_if_needed(sampler);
}

pid_t sampler_spawn(struct sampler *sampler, char *const *argv, GError **error)
{
    struct spawn spawn;
    if (!spawn_hold(&spawn, argv, error))
        return -1;
    if (!add_process(sampler, spawn.pid, true, error)) {
        spawn_abandon(&spawn);
        return -1;
    }
    if (spawn_release(&spawn, error))
        return spawn.pid;
    sampler_remove(sampler, spawn.pid);
    return -1;
}

bool sampler_has(const struct sampler *sampler, pid_t pid)
{
    return sampler->feed->ops->has(sampler->feed, pid);
}

uint64_t sampler_forks(const struct sampler *sampler)
{
    return sampler->feed->ops->forks(sampler->feed).all;
}

uint64_t sampler_missed_forks(const struct sampler *sampler)
{
    return sampler->feed->ops->forks(sampler->feed).missed;
}

void sampler_describe_thread(struct sampler *sampler, pid_t pid, pid_t inner_tid,
                             const struct thread_description *description)
{
    struct thread_key key = {(uint32_t)pid, (uint32_t)inner_tid};
    if (sampler->feed->ops->describe)
        sampler->feed->ops->describe(sampler->feed, key, description);
}

void sampler_describe_threads(struct sampler *sampler, pid_t pid, GArray *threads)
{
    for (guint i = 0; i < threads->len; i++) {
        const struct described_thread *thread = &g_array_index(threads, struct described_thread, i);
        sampler_describe_thread(sampler, pid, thread->inner_tid, &thread->description);
    }
    g_array_unref(threads);
}

bool sampler_share(const struct sampler *sampler, struct bpf_object *object)
{
    return sampler->feed->ops->share && sampler->feed->ops->share(sampler->feed, object);
}

void sampler_set_latency(struct sampler *sampler, nanos latency)
{
    alarm_set(sampler->feed->alarm, latency);
}

int sampler_fd(const struct sampler *sampler)
{
    return sampler->feed->alarm->fd;
}

struct drain {
    const struct sampler_handlers *handlers;
    uint64_t samples, lost;
    nanos cpu_time;
};

static void pass_sample(const struct raw_sample *sample, void *context)
{
    struct drain *drain = context;
    if (!(sample->flags & SAMPLE_NOT_OF_CLOCK)) {
        drain->samples++;
        drain->cpu_time += sample->value;
    }
    drain->handlers->sample(sample, drain->handlers->context);
}

static void pass_lost(const struct loss *lost, void *context)
{
    struct drain *drain = context;
    drain->lost += lost->count;
    drain->cpu_time += lost->value;
    if (lost->count && drain->handlers->lost)
        drain->handlers->lost(lost, drain->handlers->context);
}

size_t sampler_drain(struct sampler *sampler, const struct sampler_handlers *handlers)
{
    struct drain drain = {.handlers = handlers};
    nanos now = clock_now();
    sampler->feed->ops->drain(sampler->feed,
                              &(struct sampler_handlers){pass_sample, pass_lost, &drain});

    HOLD(&sampler->lock);
    if (rate_update(&sampler->rate, drain.samples + drain.lost, drain.cpu_time, now))
        apply_period(sampler);
    sampler->feed->ops->mend(sampler->feed, now);
    return drain.samples;
}

void sampler_stop(struct sampler *sampler)
{
    HOLD(&sampler->lock);
    sampler->stopped = true;
    run_if_needed(sampler);
}

void sampler_set_rate(struct sampler *sampler, double rate)
{
    HOLD(&sampler->lock);
    sampler->rate.interval.rate = rate;
}

nanos sampler_period(struct sampler *sampler)
{
    HOLD(&sampler->lock);
    return sampler->rate.period;
}

nanos sampler_kernel_time(const struct sampler *sampler)
{
    return sampler->feed->ops->kernel_time ? sampler->feed->ops->kernel_time(sampler->feed) : 0;
}
