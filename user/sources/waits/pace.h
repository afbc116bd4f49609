// SPDX-License-Identifier: MIT
/*
 * Chooses the time between ticks. It may be such that they cost a given share of one CPU.
 *
 * The CPU clock's period differs from the ticks' by 0.7%, so that it does not keep step with
 * jitctl's own work after each tick. No sample shows the time for which that work preempts a
 * thread.
 */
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

/*
 * Applications wait for round times, and ticks that kept step with them would always meet the same
 * phase. So the period is a little odd. The CPU clock's is odder: jitctl runs after each tick, and
 * a clock in step with that could always find it in place of the thread that it preempts.
 */
enum oddity {
    ODDITY_OF_TICKS = 1,
    ODDITY_OF_CLOCK
};
nanos pace_odd(nanos period, enum oddity oddity);
