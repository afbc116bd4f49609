/* What takes a walk over all of a JVM's bodies to know. For one thread. */
#pragma once

#include "runtime/runtime.h"

struct survey {
    bool taken;
    bool knows_sites, knows_deoptimisations;
    unsigned bodies[TIER_COUNT]; /* in which calls may start */
    uint64_t deoptimisations;    /* a lower bound, which never goes down */
    bool journal_read;
    unsigned patched_bodies, patched_sites; /* by any jitctl */
};

/* Brings `survey` up to date. `decompiles` is its memory: an empty direct hash table at first. */
void survey_take(struct survey *survey, GHashTable *decompiles, const struct runtime *runtime);
