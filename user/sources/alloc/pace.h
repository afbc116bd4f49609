// SPDX-License-Identifier: MIT
/*
 * How much of the time the probe is in, so that the JVM loses a bounded share of its speed; and by
 * how much the bytes seen meanwhile are scaled. Both change slowly: if they followed the
 * application's phases, some of those would count for more than others.
 *
 * The probe is in for only part of the time beyond 1,200 overflows for each second of the JVM's CPU
 * time, or 3,000 at the start.
 */
#pragma once

#include "base/clock.h"

#define ALLOC_CYCLE (60 * MILLISECOND) /* on average, with the probe in and then out */

enum {
    ALLOC_DEFAULT_INTERVAL = 512 << 10
};

/* What one cycle added. */
struct alloc_cycle {
    nanos length, probed;
    nanos cpu; /* of the JVM */
    uint64_t hits, bytes, seen, taken;
};

struct alloc_pace {
    uint64_t least_interval;
    bool sees_all; /* while the probe is in */
    bool watches;  /* it includes the watchpoint */

    double age; /* in seconds */

    /* For the next cycle. */
    double duty, scale;
    uint64_t interval;

    /* Sums in which older cycles fade. */
    double length, planned, probed, cpu, hits, bytes, seen;
};

void alloc_pace_start(struct alloc_pace *pace, uint64_t least_interval);
/* The next cycles have the watchpoint. The past ones, which saw less, are forgotten. */
void alloc_pace_add_watchpoint(struct alloc_pace *pace);
void alloc_pace_update(struct alloc_pace *pace, const struct alloc_cycle *cycle);
