// SPDX-License-Identifier: MIT
#include "sources/waits/pace.h"

#include "sources/cpu/sampler_rate.h"

static const nanos review_time = 4 * SECOND;

/* The steps are bounded, since a new JVM's threads and libraries are costly only once. */
nanos pace_review(struct pace *pace, nanos period, nanos cost, nanos now)
{
    nanos elapsed = now - pace->start;
    double spent = (double)(cost - pace->cost), budget = pace->share * (double)review_time;
    if (elapsed < review_time && (spent < 2 * budget || elapsed < SECOND))
        return period;
    pace->start = now;
    pace->cost = cost;
    double excess = spent / (pace->share * (double)elapsed);
    if (excess > 1 && period < PACE_SLOWEST * 0.9)
        return MIN((nanos)((double)period * CLAMP(excess, 1.25, 3)), PACE_SLOWEST);
    return excess < 0.5 && period > PACE_FASTEST ? MAX(period / 2, PACE_FASTEST) : period;
}

nanos pace_align(nanos period, nanos tick)
{
    return tick > period ? tick / ((tick + period - 1) / period) : period;
}

nanos pace_odd(nanos period, enum oddity oddity)
{
    nanos part = period / 137;
    return MAX(period, SAMPLER_MIN_PERIOD + ODDITY_OF_CLOCK * part) - oddity * part;
}
