// SPDX-License-Identifier: MIT
/* Holding a rate: the period is the number of busy CPUs over the rate. */
#pragma once

#include "base/clock.h"

#define SAMPLER_MIN_PERIOD (100 * MICROSECOND)

struct interval {
    /* The CPU time between samples. With a rate, the least that it may be; if that is 0, the rate
     * holds down to a quarter of a busy CPU. */
    nanos period;
    double rate; /* samples a second from all targets together, or 0 */
};

/* Parses "10ms" or "500/s" as given to --interval. Leaves *interval alone if `text` is NULL. */
bool interval_parse(const char *text, struct interval *interval, GError **error);

struct rate_keeper {
    struct interval interval;
    nanos period;

    /* Since the busy CPUs were last counted. */
    nanos since, cpu_time;
    uint64_t samples;
};

/* `busy_cpus` is a guess, which holds until samples have measured it. */
void rate_start(struct rate_keeper *keeper, struct interval interval, double busy_cpus, nanos now);

/* The least that the period may become. */
nanos rate_least_period(struct interval interval);

/* Takes in samples, lost ones included. True if the period has changed. */
bool rate_update(struct rate_keeper *keeper, uint64_t samples, nanos cpu_time, nanos now);
