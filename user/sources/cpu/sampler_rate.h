/* Holding a rate: the period is the number of busy CPUs over the rate. For sampler.c alone. */
#pragma once

#include "sources/cpu/sampler.h"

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
