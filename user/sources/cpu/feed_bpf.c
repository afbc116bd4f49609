// SPDX-License-Identifier: MIT
/* Samples from bpf/sample.bpf.c, which runs on a timer of each CPU. */
#include "sources/cpu/feed.h"

#include <errno.h>
#include <sys/syscall.h>

#include <bpf/bpf.h>

#include "base/cleanup.h"
#include "sample.skel.h"
#include "sources/cpu/sampler_timers.h"
#include "sources/kernel.h"
#include "sources/ring.h"

enum {
    MEGABYTE = 1 << 20,
    TYPICAL_STACK_SAMPLE = 24 * 1024,
};

struct bpf_feed {
    struct feed feed;
    struct sample_bpf *bpf;
    struct ring *ring;
    struct timers *timers;
    GHashTable *pidfds; /* by pid; they are the keys of the targets map */

    /* What the draining thread has seen of the program's counts. */
    uint64_t lost_count, overflow_count, overflow_time;
};

static struct bpf_feed *own(struct feed *feed)
{
    return (struct bpf_feed *)feed;
}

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
    double wait = to_seconds(MIN(options->latency, SAMPLER_LATENCY));
    while (size < most && (options->is_shared || size < 2 * rate * each * wait))
        size *= 2;
    return size;
}

static bool load(struct bpf_feed *feed, const struct sampler_options *options, nanos period,
                 GError **error)
{
    kernel_quiet_libbpf();
    struct sample_bpf *bpf = feed->bpf = sample_bpf__open();
    if (!bpf)
        return kernel_refused("sampling", errno, error);

    uint32_t size = ring_size(options);
    bpf_map__set_max_entries(bpf->maps.ring, size);
    bpf->rodata->wake_at = size / 4;
    bpf->rodata->whole_stacks = options->mode == SAMPLER_STACKS;
    if (!bpf->rodata->whole_stacks)
        bpf_map__set_max_entries(bpf->maps.threads, 1);
    bpf->rodata->copy_can_deadlock = kernel_copy_can_deadlock();
    bpf->rodata->own_pid_namespace = kernel_pid_namespace();
    bpf->bss->period = (uint64_t)period;
    bpf_program__set_autoload(bpf->progs.jitctl_follow, options->follow);
    if (sample_bpf__load(bpf) < 0 ||
        (options->follow &&
         !(bpf->links.jitctl_follow = bpf_program__attach(bpf->progs.jitctl_follow))) ||
        !(feed->ring = ring_open(bpf_map__fd(bpf->maps.ring), options->latency)))
        return kernel_refused("sampling", errno, error);

    feed->timers = timers_open(bpf_program__fd(bpf->progs.jitctl_sample),
                               bpf_map__fd(bpf->maps.ticks), period, error);
    return feed->timers != NULL;
}

static void close_pidfd(gpointer pidfd)
{
    close(GPOINTER_TO_INT(pidfd));
}

static void close_feed(struct feed *base)
{
    struct bpf_feed *feed = own(base);
    timers_close(feed->timers);
    ring_close(feed->ring);
    sample_bpf__destroy(feed->bpf);
    g_hash_table_destroy(feed->pidfds);
    g_free(feed);
}

static void set_period(struct feed *feed, nanos period)
{
    timers_set_period(own(feed)->timers, period);
    own(feed)->bpf->bss->period = (uint64_t)period;
}

static void run(struct feed *feed, bool running)
{
    timers_run(own(feed)->timers, running);
}

static void mend(struct feed *feed, nanos now)
{
    timers_mend(own(feed)->timers, now);
}

static int targets_of(struct feed *feed)
{
    return bpf_map__fd(own(feed)->bpf->maps.targets);
}

static bool add(struct feed *feed, pid_t pid, bool from_exec, GError **error)
{
    struct sampled_target target = {(uint32_t)pid, from_exec};
    int pidfd = (int)syscall(SYS_pidfd_open, pid, 0);
    if (pidfd < 0 || bpf_map_update_elem(targets_of(feed), &pidfd, &target, BPF_ANY)) {
        int code = errno;
        close_if_open(&pidfd);
        return code == ESRCH || code == ENOENT
                   ? fail_as(error, ERROR_GONE, "process %d has exited", pid)
                   : kernel_refused("sampling", code, error);
    }
    g_hash_table_insert(own(feed)->pidfds, GINT_TO_POINTER(pid), GINT_TO_POINTER(pidfd));
    return true;
}

static void forget(struct feed *feed, pid_t pid)
{
    gpointer pidfd;
    if (g_hash_table_lookup_extended(own(feed)->pidfds, GINT_TO_POINTER(pid), NULL, &pidfd))
        bpf_map_delete_elem(targets_of(feed), &(int){GPOINTER_TO_INT(pidfd)});
    g_hash_table_remove(own(feed)->pidfds, GINT_TO_POINTER(pid));
}

static bool has(struct feed *feed, pid_t pid)
{
    auto_close int pidfd = (int)syscall(SYS_pidfd_open, pid, 0);
    struct sampled_target target;
    return pidfd >= 0 && bpf_map_lookup_elem(targets_of(feed), &pidfd, &target) == 0;
}

static struct fork_counts forks(struct feed *feed)
{
    const volatile struct sample_bpf__bss *counts = own(feed)->bpf->bss;
    return (struct fork_counts){counts->forks, counts->missed_forks};
}

static void describe(struct feed *feed, struct thread_key thread,
                     const struct thread_description *description)
{
    bpf_map_update_elem(bpf_map__fd(own(feed)->bpf->maps.threads), &thread, description, BPF_ANY);
}

static bool share(struct feed *feed, struct bpf_object *object)
{
    const struct sample_bpf *bpf = own(feed)->bpf;
    const struct bpf_map *maps[] = {bpf->maps.ring, bpf->maps.targets, bpf->maps.threads};
    for (size_t i = 0; i < G_N_ELEMENTS(maps); i++)
        if (bpf_map__reuse_fd(bpf_object__find_map_by_name(object, bpf_map__name(maps[i])),
                              bpf_map__fd(maps[i])) < 0)
            return false;
    return true;
}

static void pass_lost(const struct sampler_handlers *handlers, struct thread_key key,
                      const struct lost_total *total)
{
    struct loss lost = {clock_now(),       (nanos)total->value, (pid_t)key.pid,
                        (pid_t)total->tid, total->count,        MEASURE_CPU};
    handlers->lost(&lost, handlers->context);
}

static void drain_lost(struct bpf_feed *feed, const struct sampler_handlers *handlers)
{
    const volatile struct sample_bpf__bss *counts = feed->bpf->bss;
    uint64_t count = counts->lost_count;
    if (count == feed->lost_count)
        return;
    feed->lost_count = count;

    const struct bpf_map *map = feed->bpf->maps.lost;
    struct thread_key key;
    struct lost_total total;
    for (uint32_t left = bpf_map__max_entries(map); left > 0; left--) {
        if (bpf_map_get_next_key(bpf_map__fd(map), NULL, &key) ||
            bpf_map_lookup_and_delete_elem(bpf_map__fd(map), &key, &total))
            break;
        pass_lost(handlers, key, &total);
    }

    total = (struct lost_total){.count = counts->overflow.count - feed->overflow_count,
                                .value = counts->overflow.value - feed->overflow_time};
    feed->overflow_count += total.count;
    feed->overflow_time += total.value;
    pass_lost(handlers, (struct thread_key){0}, &total);
}

static void drain(struct feed *feed, const struct sampler_handlers *handlers)
{
    ring_drain(own(feed)->ring, handlers->sample, handlers->context);
    drain_lost(own(feed), handlers);
}

static nanos kernel_time(struct feed *feed)
{
    return timers_spent(own(feed)->timers);
}

static const struct feed_ops ops = {
    .add = add,
    .remove = forget,
    .run = run,
    .set_period = set_period,
    .mend = mend,
    .drain = drain,
    .has = has,
    .forks = forks,
    .close = close_feed,
    .describe = describe,
    .share = share,
    .kernel_time = kernel_time,
};

struct feed *bpf_feed_open(const struct sampler_options *options, nanos period, GError **error)
{
    struct bpf_feed *feed = g_new0(struct bpf_feed, 1);
    feed->pidfds = g_hash_table_new_full(NULL, NULL, NULL, close_pidfd);
    if (!load(feed, options, period, error)) {
        close_feed(&feed->feed);
        return NULL;
    }
    feed->feed = (struct feed){&ops, ring_alarm(feed->ring)};
    return &feed->feed;
}
