// SPDX-License-Identifier: MIT
/* The tracing program and its breakpoints. It knows addresses, not methods. For one thread. */
#pragma once

#include "sources/calls/gaps.h"
#include "sources/calls/trace_plan.h"
#include "sources/ring.h"

struct probe_options {
    pid_t pid;
    nanos threshold;
    double max_overhead; /* above 0; at 1 there is no guard */
    struct virtual_threads virtuals;
    struct deoptimiser deoptimiser;
    nanos latency; /* of the ring */
};

struct probe;

/* Fails on an ISA that cannot have one. */
bool probe_is_possible(GError **error);

struct probe *probe_open(const struct probe_options *options, GError **error);
void probe_close(struct probe *probe);

struct ring *probe_ring(const struct probe *probe);
/* As sampler_describe_thread. */
void probe_describe_thread(struct probe *probe, pid_t inner_tid,
                           const struct thread_description *description);

/* Copies the stacks of threads that sleep in a call and did not copy their own. Call it often. */
void probe_look_for_sleepers(struct probe *probe);

nanos probe_hit_cost(const struct probe *probe);

/* Says which body is in use, and the word that holds its address meanwhile. */
void probe_set_body(struct probe *probe, const struct body_ends *ends, taddr body_word);

/* Moves the breakpoints. Those that stay are not interrupted. Fails if the plan's needed points
 * cannot all be had. */
bool probe_apply(struct probe *probe, const struct trace_plan *plan, GError **error);

/* How long gaps would last; 0 if the guard would keep them too long for the threshold. */
nanos probe_gap_length(const struct probe *probe);

/* Watches a body's entry and exits with gaps instead, until the probe is cleared. It owns the
 * result. If that is NULL, it is cleared now. */
struct gaps *probe_leave_gaps(struct probe *probe, const struct target *target,
                              const struct trace_plan *plan);

/* Removes them all, and forgets the calls in progress. Also ends a pause. */
void probe_clear(struct probe *probe);

/* When the guard paused the probe, or 0. */
nanos probe_paused_at(const struct probe *probe);

/* Whether a virtual thread has made a call. */
bool probe_saw_virtual(const struct probe *probe);
bool probe_saw_recursion(const struct probe *probe);

/* Calls so far from callers that were not watched. */
uint64_t probe_strays(const struct probe *probe);

/* Fills `counts` with the callers since the last such call, and returns their number. */
size_t probe_take_callers(struct probe *probe, struct caller_count counts[TRACE_CALLERS]);

/* Of all CPUs together; `paid_at` and `longest` are their greatest. */
void probe_counts(const struct probe *probe, struct trace_counts *counts);

/* Whether all that the plan needs for its seal is being watched. */
bool probe_is_sealed(const struct probe *probe);
