// SPDX-License-Identifier: MIT
/* Chooses the time between ticks so that they cost a given share of one CPU. */
#pragma once

#include "base/clock.h"

#define PACE_FASTEST (100 * MILLISECOND)
#define PACE_SLOWEST (10 * SECOND)

struct pace {
    double share;
    nanos start, cost; /* of this review; the cost as of its start */
};

/* `cost` is all the CPU time spent so far. Returns the period from now on, mostly `period`. */
nanos pace_review(struct pace *pace, nanos period, nanos cost, nanos now);

/* Ticks fall on multiples of the period. This shortens a new one until `tick`, the last of the old,
 * is such a multiple. Otherwise the first new tick would come early, and count for a whole period.
 */
nanos pace_align(nanos period, nanos tick);
