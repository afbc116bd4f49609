// SPDX-License-Identifier: MIT
#include "sources/cpu/sampler.h"

#include <errno.h>
#include <sys/syscall.h>

#include <bpf/bpf.h>

#include "base/cleanup.h"
#include "base/lock.h"
#include "sample.skel.h"
#include "sources/cpu/sampler_timers.h"
#include "sources/kernel.h"
#include "sources/ring.h"
#include "target/sched.h"
#include "target/spawn.h"

#define DEFAULT_LATENCY (100 * MILLISECOND)

enum {
    MEGABYTE = 1 << 20,
    TYPICAL_STACK_SAMPLE = 24 * 1024,
};

struct sampler {
    struct sampler_options options;
    struct sample_bpf *bpf;
    struct ring *ring;
    struct timers *timers;

    pthread_mutex_t lock; /* over the timers' settings and these three */
    GHashTable *pidfds;   /* by pid; they are the keys of the targets map */
    struct rate_keeper rate;
    bool stopped;

    /* What the draining thread has seen of the program's counts. */
    uint64_t lost_count, overflow_count, overflow_time;
};

/* Room for twice the samples of one wait; a long wait ends early once a quarter is used. It counts
 * double in jitctl's resident size, since the kernel maps it twice. */
static uint32_t ring_size(const struct sampler_options *options)
{
    double cpus = (double)sysconf(_SC_NPROCESSORS_ONLN);
    double rate = cpus / to_seconds(rate_least_period(options->interval));
    if (options->interval.rate > 0)
        rate = MIN(rate, 4 * options->interval.rate);

    bool stacks = options->mode == SAMPLER_STACKS;
    double each = stacks ? TYPICAL_STACK_SAMPLE
                         : 4 * (sizeof(struct sample_head) + sizeof(struct sample_top));
    uint32_t size = stacks ? 4 * MEGABYTE : MEGABYTE / 4;
    uint32_t most = (cpus > 4 ? 16 : 8) * MEGABYTE;
    double wait = to_seconds(MIN(options->latency, DEFAULT_LATENCY));
    while (size < most && (options->is_shared || size < 2 * rate * each * wait))
        size *= 2;
    return size;
}

static bool load(struct sampler *sampler, GError **error)
{
    kernel_quiet_libbpf();
    struct sample_bpf *bpf = sampler->bpf = sample_bpf__open();
    if (!bpf)
        return kernel_refused("sampling", errno, error);

    uint32_t size = ring_size(&sampler->options);
    bpf_map__set_max_entries(bpf->maps.ring, size);
    bpf->rodata->wake_at = size / 4;
    bpf->rodata->whole_stacks = sampler->options.mode == SAMPLER_STACKS;
    if (!bpf->rodata->whole_stacks)
        bpf_map__set_max_entries(bpf->maps.threads, 1);
    bpf->rodata->copy_can_deadlock = kernel_copy_can_deadlock();
    bpf->rodata->own_pid_namespace = kernel_pid_namespace();
    bpf->bss->period = (uint64_t)sampler->rate.period;
    bpf_program__set_autoload(bpf->progs.jitctl_follow, sampler->options.follow);
    if (sample_bpf__load(bpf) < 0 ||
        (sampler->options.follow &&
         !(bpf->links.jitctl_follow = bpf_program__attach(bpf->progs.jitctl_follow))) ||
        !(sampler->ring = ring_open(bpf_map__fd(bpf->maps.ring), sampler->options.latency)))
        return kernel_refused("sampling", errno, error);

    sampler->timers = timers_open(bpf_program__fd(bpf->progs.jitctl_sample),
                                  bpf_map__fd(bpf->maps.ticks), sampler->rate.period, error);
    return sampler->timers != NULL;
}

static void close_pidfd(gpointer pidfd)
{
    close(GPOINTER_TO_INT(pidfd));
}

struct sampler *sampler_open(const struct sampler_options *options, GError **error)
{
    g_autoptr(Sampler) sampler = g_new0(struct sampler, 1);
    sampler->options = *options;
    sampler->options.latency = options->latency ?: DEFAULT_LATENCY;
    sampler->pidfds = g_hash_table_new_full(NULL, NULL, NULL, close_pidfd);
    pthread_mutex_init(&sampler->lock, NULL);
    rate_start(&sampler->rate, options->interval, 1, clock_now());
    return load(sampler, error) ? g_steal_pointer(&sampler) : NULL;
}

void sampler_close(struct sampler *sampler)
{
    if (!sampler)
        return;
    timers_close(sampler->timers);
    ring_close(sampler->ring);
    sample_bpf__destroy(sampler->bpf);
    g_hash_table_destroy(sampler->pidfds);
    pthread_mutex_destroy(&sampler->lock);
    g_free(sampler);
}

static void apply_period(struct sampler *sampler)
{
    timers_set_period(sampler->timers, sampler->rate.period);
    sampler->bpf->bss->period = (uint64_t)sampler->rate.period;
}

static void run_if_needed(struct sampler *sampler)
{
    timers_run(sampler->timers, !sampler->stopped && !sampler->options.no_clock &&
                                    g_hash_table_size(sampler->pidfds) > 0);
}

static bool add_process(struct sampler *sampler, pid_t pid, bool from_exec, GError **error)
{
    struct sampled_target target = {(uint32_t)pid, from_exec};
    int pidfd = (int)syscall(SYS_pidfd_open, pid, 0);
    if (pidfd < 0 ||
        bpf_map_update_elem(bpf_map__fd(sampler->bpf->maps.targets), &pidfd, &target, BPF_ANY)) {
        int code = errno;
        close_if_open(&pidfd);
        return code == ESRCH || code == ENOENT
                   ? fail_as(error, ERROR_GONE, "process %d has exited", pid)
                   : kernel_refused("sampling", code, error);
    }

    HOLD(&sampler->lock);
    /* A rate is measured from the first target on, and starts from the most that it may use. */
    if (g_hash_table_size(sampler->pidfds) == 0 && sampler->rate.interval.rate > 0) {
        rate_start(&sampler->rate, sampler->rate.interval, MAX(sched_busy_cpus(), 1), clock_now());
        apply_period(sampler);
    }
    g_hash_table_insert(sampler->pidfds, GINT_TO_POINTER(pid), GINT_TO_POINTER(pidfd));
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
    gpointer pidfd;
    if (g_hash_table_lookup_extended(sampler->pidfds, GINT_TO_POINTER(pid), NULL, &pidfd))
        bpf_map_delete_elem(bpf_map__fd(sampler->bpf->maps.targets),
                            &(int){GPOINTER_TO_INT(pidfd)});
    g_hash_table_remove(sampler->pidfds, GINT_TO_POINTER(pid));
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
    auto_close int pidfd = (int)syscall(SYS_pidfd_open, pid, 0);
    struct sampled_target target;
    return pidfd >= 0 &&
           bpf_map_lookup_elem(bpf_map__fd(sampler->bpf->maps.targets), &pidfd, &target) == 0;
}

uint64_t sampler_forks(const struct sampler *sampler)
{
    return ((const volatile struct sample_bpf__bss *)sampler->bpf->bss)->forks;
}

uint64_t sampler_missed_forks(const struct sampler *sampler)
{
    return ((const volatile struct sample_bpf__bss *)sampler->bpf->bss)->missed_forks;
}

void sampler_describe_thread(struct sampler *sampler, pid_t pid, pid_t inner_tid,
                             const struct thread_description *description)
{
    struct thread_key key = {(uint32_t)pid, (uint32_t)inner_tid};
    bpf_map_update_elem(bpf_map__fd(sampler->bpf->maps.threads), &key, description, BPF_ANY);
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
    const struct bpf_map *maps[] = {sampler->bpf->maps.ring, sampler->bpf->maps.targets,
                                    sampler->bpf->maps.threads};
    for (size_t i = 0; i < G_N_ELEMENTS(maps); i++)
        if (bpf_map__reuse_fd(bpf_object__find_map_by_name(object, bpf_map__name(maps[i])),
                              bpf_map__fd(maps[i])) < 0)
            return false;
    return true;
}

void sampler_set_latency(struct sampler *sampler, nanos latency)
{
    ring_set_latency(sampler->ring, latency);
}

int sampler_fd(const struct sampler *sampler)
{
    return ring_fd(sampler->ring);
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

static void pass_lost(struct drain *drain, struct thread_key key, const struct lost_total *total)
{
    struct loss lost = {clock_now(),       (nanos)total->value, (pid_t)key.pid,
                        (pid_t)total->tid, total->count,        MEASURE_CPU};
    drain->lost += lost.count;
    drain->cpu_time += lost.value;
    if (lost.count && drain->handlers->lost)
        drain->handlers->lost(&lost, drain->handlers->context);
}

static void drain_lost(struct sampler *sampler, struct drain *drain)
{
    const volatile struct sample_bpf__bss *counts = sampler->bpf->bss;
    uint64_t count = counts->lost_count;
    if (count == sampler->lost_count)
        return;
    sampler->lost_count = count;

    const struct bpf_map *map = sampler->bpf->maps.lost;
    struct thread_key key;
    struct lost_total total;
    for (uint32_t left = bpf_map__max_entries(map); left > 0; left--) {
        if (bpf_map_get_next_key(bpf_map__fd(map), NULL, &key) ||
            bpf_map_lookup_and_delete_elem(bpf_map__fd(map), &key, &total))
            break;
        pass_lost(drain, key, &total);
    }

    total = (struct lost_total){.count = counts->overflow.count - sampler->overflow_count,
                                .value = counts->overflow.value - sampler->overflow_time};
    sampler->overflow_count += total.count;
    sampler->overflow_time += total.value;
    pass_lost(drain, (struct thread_key){0}, &total);
}

size_t sampler_drain(struct sampler *sampler, const struct sampler_handlers *handlers)
{
    struct drain drain = {.handlers = handlers};
    nanos now = clock_now();
    ring_drain(sampler->ring, pass_sample, &drain);
    drain_lost(sampler, &drain);

    HOLD(&sampler->lock);
    if (rate_update(&sampler->rate, drain.samples + drain.lost, drain.cpu_time, now))
        apply_period(sampler);
    timers_mend(sampler->timers, now);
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
    return timers_spent(sampler->timers);
}
