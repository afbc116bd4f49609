// SPDX-License-Identifier: MIT
/* What takes a walk over all of a JVM's bodies to know. For one thread. */
#pragma once

#include "runtime/health.h"

/* Each may be HEALTH_UNKNOWN. */
struct code_stats {
    int64_t bodies[TIER_COUNT];            /* in which calls may start */
    int64_t deoptimisations;               /* a lower bound, which never goes down */
    int64_t patched_bodies, patched_sites; /* by any jitctl */
};

/* Brings `stats` up to date. `decompiles` is its memory: an empty direct hash table at first. */
void code_stats_update(struct code_stats *stats, GHashTable *decompiles,
                       const struct runtime *runtime);
