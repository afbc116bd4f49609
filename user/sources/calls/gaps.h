// SPDX-License-Identifier: MIT
/*
 * Gives each of a target's threads its own breakpoints, and closes their gaps (bpf/call_gaps.h).
 *
 * A gap lasts a seventh of --latency, or 10 ms at most. It grows if jitctl waits for a CPU, and one
 * that outlasts --latency counts as time backed off. Each call is timed again after two quiet
 * seconds. Linux 7.3 ignores a breakpoint that has switched itself off and is enabled again, so
 * each gap ends with new ones.
 */
#pragma once

#include <trace.h>

#include "target/target.h"

struct gaps_options {
    const struct target *target;
    struct probe_point points[TRACE_POINTS]; /* the entry, then the exits */
    int program, slots;                      /* the descriptors of that and of `gap_slots` */
    volatile struct gap *shared;             /* the program's */
    nanos period;                            /* the longest that a gap should last */
    nanos threshold;
};

struct gaps;

/* NULL if the threads are too many, or the kernel refuses. */
struct gaps *gaps_start(const struct gaps_options *options);
void gaps_stop(struct gaps *gaps);

/* Call it often, for new threads. False as for gaps_start. */
bool gaps_follow_threads(struct gaps *gaps);

/* The time since the last such call for which gaps were long enough to hide a slow call. */
nanos gaps_take_blind_time(struct gaps *gaps);

/* Whether the calls have been few for a while. */
bool gaps_are_rare(const struct gaps *gaps);
