// SPDX-License-Identifier: MIT
/*
 * Watches one JVM over a sliding window, without stopping it or writing to it. For one thread.
 *
 * Give it each sample, which costs a hash lookup, and poll it every 0.1 to 2 s, which costs well
 * under a millisecond unless a thread dump is due.
 */
#pragma once

#include "base/periodic.h"
#include "observe/census.h"
#include "observe/glances.h"
#include "observe/links.h"
#include "observe/memory_use.h"
#include "observe/optimiser.h"
#include "observe/parties.h"
#include "observe/runqueue.h"
#include "observe/waits.h"
#include "patch/patched.h"
#include "target/quota.h"

/* A method's deoptimisations so far. */
struct trap_reading {
    nanos time;
    taddr method;
    uint32_t decompiles;
    uint64_t traps;
    unsigned branch_traps;
};

/* The stretch between polls, or between a few in a long window. Readings are from its end. */
struct slice {
    struct health health;
    nanos cpu;  /* of the process, so far */
    nanos idle; /* of its CPUs, so far; may be unknown */
    struct quotas quotas;
    struct glances glances;
    int least_queue[2]; /* of the baseline compiler and the optimiser */

    struct totals samples;
    unsigned handovers;
    Locations *locations;
    struct links *links;
    nanos compiler_cpu[2];
    struct runqueue_times runqueue;
    struct census_totals census;
    GArray *readings; /* struct trap_reading */
};

/* Callers may read it. */
typedef struct observer {
    const struct runtime *runtime;
    nanos window;
    bool sampled;
    struct health_reader *reader;
    struct memory *memory; /* a cache, flushed before and after each use */
    struct runqueue runqueue;

    /* The oldest first. That one only gives the readings from which the window starts. */
    GQueue slices;
    Locations *locations; /* with the next three: since the last poll */
    struct links *links;
    struct totals samples;
    unsigned handovers;
    pid_t last_counting;    /* the thread of the last sample in a counter site */
    taddr last_deoptimised; /* the method of the last sample that showed one */

    struct optimiser_history optimiser, baseline;
    struct census_taker census;
    struct glancer *glancer; /* may be NULL */
    struct wait_log waits;
    struct memory_watch heap;
    struct party_log parties;
    /* Callers may change these three. A thread dump costs some 50 us a thread. */
    bool keeps_own_work;
    struct periodic dumping;
    unsigned most_unmounted;
    struct patched *patched;
    GHashTable *patched_bodies; /* struct body -> whether it is; since the last poll */
    char *quota_directory;
    nanos next_quota_lookup;
} Observer;

/* Borrows the runtime, and polls it once. `sampled` says whether samples will be given. */
struct observer *observer_new(const struct runtime *runtime, nanos window, bool sampled);
void observer_free(struct observer *observer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Observer, observer_free)

/* Samples of the profiler's cheap mode will do. A sample counts from the next poll on. */
void observer_sample(struct observer *observer, const struct observation *observation);

/* One of MEASURE_LOCK. Without these, it is unknown where a running owner of a lock is. */
void observer_sample_lock(struct observer *observer, const struct sample *sample);

/* False if the JVM has exited. */
bool observer_poll(struct observer *observer);

/* As of the last poll. */
static inline const struct health *observer_health(const struct observer *observer)
{
    return &observer->optimiser.last;
}

/* The oldest reading of a method in the window, or the newest; NULL if there is none. */
const struct trap_reading *observer_traps(const struct observer *observer, taddr method,
                                          bool newest);

struct method_profile;
struct trap_reading trap_reading_of(const struct observer *observer,
                                    const struct method_profile *profile, nanos time);
