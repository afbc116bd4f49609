// SPDX-License-Identifier: MIT
/*
 * Times the calls of one method, and hands over the slow ones. It follows the method from body to
 * body, and says on standard error what it watches and what it cannot see. It only ever reads the
 * target. For one thread.
 *
 * The watch moves to a new body within 10 ms. Calls that are still in the old one are timed if a
 * breakpoint is left for them. With over three returns, the busiest call site is watched instead,
 * and chosen again twice a second. A call that overflows the stack before it has a frame is neither
 * timed nor counted. At a call site, the VM can throw between a body's exit and that site, for
 * Thread.stop or an overflow into the reserved stack. That call is then ended by the next return
 * there at the same depth.
 *
 * One more breakpoint, in the VM's deoptimiser, shows that a call at a call site or on a virtual
 * thread has not ended unseen. At a call site, the first call and those on virtual threads are not
 * timed.
 */
#pragma once

#include "sources/calls/trace_calls.h"
#include "sources/calls/trace_obstacle.h"

struct tracer_options {
    nanos threshold;
    double max_overhead; /* above 0; at 1 there is no guard */
};

struct trace_totals {
    const struct traced_method *method;
    nanos threshold, hit_cost;
    nanos elapsed; /* of which: */
    nanos watched, backed_off;
    nanos interpreted, without_exit; /* and the rest went on changes of body */
    nanos with_gaps;                 /* the part of `watched` in which only slow calls were timed */
    struct obstacle obstacle;        /* the last time that the method had no body */
    uint64_t untimed;                /* calls of which only one end was seen */
    struct trace_counts counts;
};

typedef struct tracer Tracer;

/* Borrows the method. The probe starts at once. */
struct tracer *tracer_open(struct traced_method *method, const struct tracer_options *options,
                           GError **error);
void tracer_close(struct tracer *tracer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Tracer, tracer_close)

typedef void (*slow_call_handler)(const struct slow_call *call, void *context);

/* Waits a few milliseconds at most, hands over the slow calls and keeps the probe up to date. Fails
 * with ERROR_GONE when the target has exited, or the method is unloaded or will never be compiled.
 */
bool tracer_step(struct tracer *tracer, slow_call_handler handle, void *context, GError **error);

/* Ends the probe and hands over the rest. */
void tracer_finish(struct tracer *tracer, slow_call_handler handle, void *context,
                   struct trace_totals *totals);

/* The duration that a share of the timed calls did not exceed, within 2%. */
nanos trace_percentile(const struct trace_counts *counts, double share);
