// SPDX-License-Identifier: MIT
/*
 * A source turns what the kernel catches into samples of one or more measures. The sources of a
 * profiler share its targets, its buffer and its unwinders.
 */
#pragma once

#include "sources/cpu/sampler.h"
#include "unwind/observation.h"

/* How much of a sample is worked out. The cheaper two copy only the top of each stack and open no
 * library, and their samples are never failed or cut. */
enum detail {
    DETAIL_STACK,
    /* The frames of the leaf, and of its caller if it is a stub. A native one is named after its
     * library. */
    DETAIL_LEAF,
    /* No frame, thread name or category: only `body`, `in_java` and `in_counter_site`. */
    DETAIL_BODY,
};

struct profiler_options {
    struct interval interval; /* of the CPU clock; and of ticks, without `tick_share` */
    enum detail detail;
    bool of_command;       /* for one profiler_spawn, and no profiler_add; needs DETAIL_STACK */
    bool no_counter_sites; /* spares the decoding of each body; in_counter_site stays false */
    nanos latency;         /* how long a sample may wait to be drained; 0 for 100 ms */
    size_t cache_size;     /* addresses remembered for each JVM, at about 300 bytes; 0 for 32,768 */
    measure_set measures;  /* 0 for MEASURE_CPU; any other needs DETAIL_STACK */
    double tick_share;     /* if not 0, ticks come as often as this share of one CPU pays for */
    uint64_t alloc_interval; /* the fewest bytes between samples; 0 for 512 KB */
    bool alloc_on_demand;    /* allocations are sampled only after profiler_demand */
};

struct profiler_handlers {
    void (*sample)(const struct observation *observation, void *context);
    void (*loss)(const struct loss *loss, void *context); /* may be NULL */
    void *context;
};

/* What a profiler lends its sources. */
struct source_host {
    struct profiler_options options;
    struct sampler *sampler;
    nanos period; /* of ticks */
    nanos
        tick_cost; /* with `tick_share`: the CPU time of all drains, but for the clock's samples */

    /* Sets `period` to about this, and has the drains keep step. */
    void (*set_period)(struct source_host *host, nanos period);

    /* As unwinder_observe; NULL if the process is no longer sampled. */
    const struct observation *(*observe)(struct source_host *host, const struct raw_sample *raw);
    /* NULL unless the process is a JVM that has been added. */
    const struct runtime *(*runtime)(struct source_host *host, pid_t pid);

    /* Passes on what is in the buffer. Only for `advance`, `flush` and `finish`. */
    void (*drain)(struct source_host *host);
    const struct profiler_handlers *handlers; /* for those, `take` and `clock` */
};

static inline bool source_wants(const struct source_host *host, enum measure measure)
{
    return host->options.measures & MEASURE_BIT(measure);
}

/* Any function may be NULL. One that serves several measures is opened once. */
struct source_ops {
    /* The flags that mark its raw samples, all of which are in SAMPLE_NOT_OF_CLOCK. */
    uint32_t marks;
    /* It samples on each multiple of the host's period, and is advanced then. */
    bool ticks;

    void *(*open)(struct source_host *host, GError **error);
    void (*close)(void *source);

    /* Borrows the runtime until `remove` or `close`. `remove` may name any process. */
    bool (*add)(void *source, const struct runtime *runtime, GError **error);
    void (*remove)(void *source, pid_t pid);

    bool (*demand)(void *source, pid_t pid, nanos until, GError **error);

    void (*take)(void *source, const struct raw_sample *raw);
    /* Each sample of the CPU clock, if a wanted measure uses that. */
    void (*clock)(struct source_host *host, const struct observation *observation);
    void (*advance)(void *source, nanos now); /* after each drain */
    void (*flush)(void *source, nanos now);   /* hands over what it holds back */
    void (*finish)(void *source, nanos end);
};
