/* The two ways to read a sweep's words. For sweep.c alone. */
#pragma once

#include <sweep.h>

#include "sources/counters/sweep.h"

struct sweep_job {
    const struct target *target;
    const struct span *spans;
    uint32_t span_count;
    const struct swept_word *words;
    int *iterator; /* the target's, kept between jobs for the caller to close; -1 at first */

    /* Must note the change in `words` before it returns. */
    void (*changed)(const struct changed_word *change, void *context);
    void *context;
};

/* Calls job->changed for each word that differs from its entry, in the order of the list. */
void sweeper_read(struct sweeper *sweeper, const struct sweep_job *job);
