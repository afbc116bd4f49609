/* --tune: the coordinator of one JVM, and the figures that it publishes. For its watch's thread. */
#pragma once

#include <pthread.h>

#include "tune/coordinator.h"

enum {
    PAUSE_BUCKETS = 10
};

/* The histogram's upper bounds, in seconds, as its labels give them. */
extern const char *const pause_bounds[PAUSE_BUCKETS];

struct tuning_figures {
    bool active; /* it has the JVM's lock */
    uint64_t decisions[ACTION_COUNT];
    uint64_t bodies_off, sites_off;
    uint64_t pauses, pauses_within[PAUSE_BUCKETS];
    nanos pause_time;
};

/* What all tuners share. */
struct tuner_commons {
    const struct coordinator_options *options;
    struct sweeper *sweeper;
    struct dispatcher *dispatcher;
    pthread_mutex_t *lock; /* guards every tuner's figures */
};

struct tuner;

struct tuner *tuner_new(const struct tuner_commons *commons, const struct runtime *runtime,
                        struct tuning_figures *figures);

void tuner_observe(struct tuner *tuner, const struct observation *observation);

/* Call it every COORDINATOR_STEP. While another jitctl has the JVM's lock, it keeps trying. */
void tuner_step(struct tuner *tuner);

/* Restores the JVM and frees the tuner. False, after saying so, if some edits are still in. */
bool tuner_finish(struct tuner *tuner);
