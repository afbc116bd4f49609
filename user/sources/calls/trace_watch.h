/* The tracing program and its breakpoints. It knows addresses, not methods. For one thread. */
#pragma once

#include "sources/calls/trace_plan.h"
#include "sources/ring.h"

struct watch_options {
    pid_t pid;
    nanos threshold;
    double max_overhead; /* above 0; at 1 there is no guard */
    struct virtual_threads virtuals;
    struct deoptimiser deoptimiser;
    nanos latency; /* of the ring */
};

struct watcher;

struct watcher *watcher_open(const struct watch_options *options, GError **error);
void watcher_close(struct watcher *watcher);

struct ring *watcher_ring(const struct watcher *watcher);
nanos watcher_hit_cost(const struct watcher *watcher);

/* Says which body is in use, and the word that holds its address meanwhile. */
void watcher_set_body(struct watcher *watcher, const struct body_ends *ends, taddr body_word);

/* Moves the breakpoints. Those that stay are not interrupted. Fails if the plan's needed points
 * cannot all be had. */
bool watcher_apply(struct watcher *watcher, const struct trace_plan *plan, GError **error);

/* Removes them all, and forgets the calls in progress. Also ends a pause. */
void watcher_clear(struct watcher *watcher);

/* When the guard paused the watch, or 0. */
nanos watcher_paused_at(const struct watcher *watcher);

/* Whether a virtual thread has made a call. */
bool watcher_saw_virtual(const struct watcher *watcher);

/* Calls so far from callers that were not watched. */
uint64_t watcher_strays(const struct watcher *watcher);

/* Fills `counts` with the callers since the last such call, and returns their number. */
size_t watcher_take_callers(struct watcher *watcher, struct caller_count counts[TRACE_CALLERS]);

/* Of all CPUs together; `paid_at` and `longest` are their greatest. */
void watcher_counts(const struct watcher *watcher, struct trace_counts *counts);

/* Whether all that the plan needs for its seal is being watched. */
bool watcher_is_sealed(const struct watcher *watcher);
