// SPDX-License-Identifier: MIT
#include "sources/alloc/pace.h"

/* At the default interval. Both go with the rate that another one asks for. */
static const double hit_budget = 3000;    /* for each second of the JVM's CPU time */
static const double sample_budget = 1000; /* a second */
static const double least_zeal = 0.25, most_zeal = 10;

/* A short recording needs more of both than a long one, which can spare the JVM. */
static const double eager_seconds = 4, settled_zeal = 0.4;

static const double fading = 0.9;
static const double least_duty = 0.002, full_duty = 0.85;
static const double watchpoint_duty = 0.25; /* at the start; eden.h has the reason */

void alloc_pace_start(struct alloc_pace *pace, uint64_t least_interval)
{
    *pace = (struct alloc_pace){least_interval, .duty = 1, .scale = 1, .interval = least_interval};
}

static void fade(double *sum, double more)
{
    *sum = *sum * fading + more;
}

/* A JVM that gets little CPU time keeps its budget, so that a short profile is not empty. */
static double affordable_duty(const struct alloc_pace *pace, double zeal)
{
    double cpus = MAX(pace->cpu / pace->length, 1);
    double duty = zeal * hit_budget * cpus * pace->probed / MAX(pace->hits, 1);
    return duty >= full_duty ? 1 : MAX(duty, least_duty);
}

static double eagerness(const struct alloc_pace *pace)
{
    return CLAMP(2 - pace->age / eager_seconds, settled_zeal, 1);
}

static double longest_duty(const struct alloc_pace *pace)
{
    return pace->watches ? watchpoint_duty * eagerness(pace) : 1;
}

void alloc_pace_add_watchpoint(struct alloc_pace *pace)
{
    struct alloc_pace next = {pace->least_interval, .sees_all = true, .watches = true,
                              .age = pace->age, .interval = pace->interval};
    next.duty = MIN(pace->duty, longest_duty(&next));
    next.scale = 1 / next.duty;
    *pace = next;
}

/* Gaps last longer than planned, and a JVM may run slower while the probe is in. */
static double scale_for(const struct alloc_pace *pace)
{
    double by_time = pace->length / pace->probed;
    double by_bytes = pace->sees_all ? pace->bytes / MAX(pace->seen, 1) : 0;
    return CLAMP(MAX(by_time, by_bytes) * pace->planned / pace->length / pace->duty, 1, 1e6);
}

void alloc_pace_update(struct alloc_pace *pace, const struct alloc_cycle *cycle)
{
    fade(&pace->planned, pace->duty * to_seconds(MAX(cycle->length, 1)));
    fade(&pace->length, to_seconds(MAX(cycle->length, 1)));
    fade(&pace->probed, to_seconds(MAX(cycle->probed, 1)));
    fade(&pace->cpu, to_seconds(cycle->cpu));
    fade(&pace->hits, (double)cycle->hits);
    fade(&pace->seen, (double)cycle->seen);
    fade(&pace->bytes, (double)cycle->bytes);

    double zeal =
        CLAMP((double)ALLOC_DEFAULT_INTERVAL / (double)pace->least_interval, least_zeal, most_zeal);
    pace->age += to_seconds(cycle->length);
    zeal *= eagerness(pace);
    double rate = pace->bytes / pace->length;
    pace->duty = MIN(affordable_duty(pace, zeal), longest_duty(pace));
    pace->scale = pace->duty < 1 ? scale_for(pace) : 1;
    pace->interval = MAX(pace->least_interval, (uint64_t)MIN(rate / sample_budget / zeal, 1e12));
}
