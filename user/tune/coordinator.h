// SPDX-License-Identifier: MIT
/*
 * Tunes one JVM. Its owner is the analysis thread: it feeds it samples and steps it. Patching is
 * the dispatcher's, which many coordinators may share. For one thread at a time.
 *
 * From a decision to a write: on this thread, body_table.c updates each body's facts, and policy.c
 * and choose.c decide. A worker of dispatcher.c has the runtime copy the body, and isa/ find its
 * sites. It saves the journal through patch/patcher.c. The stop's own thread (target/stop.c) then
 * verifies and writes (patch/apply.c).
 */
#pragma once

#include "sources/counters/sweep.h"
#include "sources/cpu/sampler.h"
#include "tune/dispatcher.h"
#include "tune/policy.h"
#include "unwind/observation.h"

/* A change that was made, or in a dry run would have been. */
struct event {
    nanos time;
    const struct change *change;
    bool followed; /* it is a request, and the change has the VM's answer */
};

struct coordinator_options {
    struct policy policy;
    struct patcher_options patcher;
    bool keep; /* leave the edits in at the end */

    /* Called from coordinator_step and coordinator_finish; for a request, once the VM has answered
     * or its time is up. May be NULL. */
    void (*on_event)(const struct event *event, void *context);
    void *context;
};

struct tuning_totals {
    uint64_t done[ACTION_COUNT]; /* bodies, without the restoring at the end */
    uint64_t recompiled, refused;
    uint64_t bodies, bodies_off, sites_off; /* now, or at the end before restoring */
    uint64_t restored;
    struct pauses pauses;
    double overhead_before, overhead_after; /* the first change, and the last; NAN if unknown */
};

typedef struct coordinator Coordinator;

/* Takes the target's lock, and takes over what its journal has switched off. The runtime, the
 * sweeper and the dispatcher must outlive it. */
struct coordinator *coordinator_open(const struct runtime *runtime, struct sweeper *sweeper,
                                     struct dispatcher *dispatcher,
                                     const struct coordinator_options *options, GError **error);

/* Quick. Give it every sample of its JVM. */
void coordinator_observe(struct coordinator *coordinator, const struct observation *observation);

/* Call it every COORDINATOR_STEP or so; it paces its own work, and never waits for a patch. Fails
 * with ERROR_GONE once the JVM has exited. A batch that fails is a warning, and is tried again. */
#define COORDINATOR_STEP (250 * MILLISECOND)
bool coordinator_step(struct coordinator *coordinator, GError **error);

/* The samples a second that it wants now, of a session with that interval. Each new body that one
 * meets has to be decoded, so it wants few while the optimiser has room. */
extern const struct interval coordinator_interval;
int coordinator_rate(const struct coordinator *coordinator);

/* Waits for the work under way, then restores everything unless told to keep it. */
bool coordinator_finish(struct coordinator *coordinator, GError **error);

struct tuning_totals coordinator_totals(const struct coordinator *coordinator);

/* Without coordinator_finish, the edits stay in. */
void coordinator_close(struct coordinator *coordinator);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Coordinator, coordinator_close)
