// SPDX-License-Identifier: MIT
/*
 * Work that is repeated as often as a share of one CPU allows, so that more or larger JVMs make
 * jitctl's readings older rather than its cost higher.
 *
 *     if (periodic_begin(&task, portion)) { work(); periodic_end(&task); }
 *
 * `portion` scales the share: below 1 where like tasks divide it, above 1 in a hurry.
 */
#pragma once

#include "base/clock.h"

struct periodic {
    nanos least_pause, longest_pause;
    double share;
    nanos ended; /* 0 at first, when it is due at once */
    nanos cost;  /* of the last turn, on the thread's CPU clock */
};

nanos periodic_due(const struct periodic *task, double portion);

/* False if it is not due yet. */
bool periodic_begin(struct periodic *task, double portion);
void periodic_end(struct periodic *task);
