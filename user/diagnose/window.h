/* What an observer keeps. observer.c fills it, and summary*.c turn it into evidence. */
#pragma once

#include "diagnose/attendance.h"
#include "diagnose/evidence.h"
#include "diagnose/places.h"
#include "diagnose/runqueue.h"
#include "patch/patched.h"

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
    int least_queue[2]; /* of the baseline compiler and the optimiser */

    struct totals samples;
    unsigned handovers;
    Places *places;
    nanos compiler_cpu[2];
    struct runqueue_times runqueue;
    struct census_totals census;
    GArray *readings; /* struct trap_reading */
};

struct observer {
    const struct runtime *runtime;
    nanos window;
    bool sampled;
    struct health_reader *reader;
    struct memory *memory; /* a cache, flushed before each use */
    struct runqueue *runqueue;

    /* The oldest first. That one only gives the readings from which the window starts. */
    GQueue slices;
    Places *places; /* with the next two: since the last poll */
    struct totals samples;
    unsigned handovers;
    pid_t last_counting;    /* the thread of the last sample in a counter site */
    taddr last_deoptimised; /* the method of the last sample that showed one */

    struct optimiser_watch optimiser, baseline;
    struct attendance attendance;
    struct patched *patched;
    GHashTable *patched_bodies; /* struct body -> whether it is; since the last poll */
    char *quota_directory;
    nanos next_quota_lookup;
};

/* The oldest reading of a method in the window, or the newest; NULL if there is none. */
const struct trap_reading *window_reading(const struct observer *observer, taddr method,
                                          bool newest);

struct method_profile;
struct trap_reading trap_reading_of(const struct observer *observer,
                                    const struct method_profile *profile, nanos time);

/* As the flame graph names it. NULL if its class has gone. */
char *window_name(struct observer *observer, taddr method);

/* Fills in the evidence's methods and spots from the whole window's places. */
void window_examine_methods(struct observer *observer, Places *places,
                            const struct census_totals *census, struct evidence *evidence);
