// SPDX-License-Identifier: MIT
/* Where a sampler's samples come from: a BPF program, or the kernel's own perf records. */
#pragma once

#include "sources/alarm.h"
#include "sources/cpu/sampling.h"

struct bpf_object;

/* The start of each feed's own structure. */
struct feed {
    const struct feed_ops *ops;
    const struct alarm *alarm;
};

struct fork_counts {
    uint64_t all, missed;
};

/* As the sampler's functions of those names. The sampler's lock is held for the first five. */
struct feed_ops {
    bool (*add)(struct feed *feed, pid_t pid, bool from_exec, GError **error);
    void (*remove)(struct feed *feed, pid_t pid);
    void (*run)(struct feed *feed, bool running);
    void (*set_period)(struct feed *feed, nanos period);
    void (*mend)(struct feed *feed, nanos now); /* after each drain */

    void (*drain)(struct feed *feed, const struct sampler_handlers *handlers);
    bool (*has)(struct feed *feed, pid_t pid);
    struct fork_counts (*forks)(struct feed *feed);
    void (*close)(struct feed *feed);

    /* These may be NULL. */
    void (*describe)(struct feed *feed, struct thread_key thread,
                     const struct thread_description *description);
    bool (*share)(struct feed *feed, struct bpf_object *object);
    nanos (*kernel_time)(struct feed *feed);
};

/* They start out stopped. */
struct feed *bpf_feed_open(const struct sampler_options *options, nanos period, GError **error);
struct feed *perf_feed_open(const struct sampler_options *options, nanos period, GError **error);
