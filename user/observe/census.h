// SPDX-License-Identifier: MIT
/* Follows a JVM's threads from poll to poll: whom the VM keeps waiting, and who keeps a pause from
 * starting. */
#pragma once

#include "observe/locations.h"
#include "runtime/health.h"
#include "unwind/observation.h"

/* What some censuses found, in sum. */
struct census_totals {
    unsigned censuses;
    unsigned stalled;    /* censuses with a stalled thread */
    unsigned late;       /* censuses with a late one */
    unsigned allocating; /* those of `stalled` in which one was allocating */
};

void census_totals_merge(struct census_totals *totals, const struct census_totals *more);

/* Callers may read the first four. */
struct census_taker {
    pid_t late_tid; /* with the next: the last thread that was blamed for a late pause */
    taddr late_method;
    bool late;        /* at the last census, a pause was waiting for a thread */
    nanos open_pause; /* for how long the present pause has lasted, at least */

    const struct tiers *tiers;
    nanos window;
    GHashTable *sightings; /* each thread's last sample since the last poll */
    nanos next_census, pause_seen;
    unsigned pause_polls;
    int64_t safepoints;
    uint64_t pause_id;
    pid_t witness, outer_witness; /* a stalled thread's ids */
};

/* Between two censuses of that many threads. */
nanos census_pause(nanos window, unsigned threads);

void census_init(struct census_taker *taker, const struct tiers *tiers, nanos window);
void census_clear(struct census_taker *taker);
void census_sample(struct census_taker *taker, const struct observation *observation);

/* Adds to `totals` and `locations`. `crowded` says that threads have been waiting for CPUs. */
void census_poll(struct census_taker *taker, struct health_reader *reader,
                 const struct health *health, bool crowded, struct census_totals *totals,
                 Locations *locations);
