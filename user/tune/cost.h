// SPDX-License-Identifier: MIT
/* The share of a JVM's CPU time that its counters cost, from samples. Start with all zeros. */
#pragma once

#include "profile/profile.h"

struct cost {
    double recent, recent_in_sites; /* CPU time, the older samples weighing less */
    uint64_t samples;
    struct cost_span {
        nanos all, in_sites;
        uint64_t samples;
    } before, after; /* the first change, and the latest */
    bool changed;
};

void cost_add(struct cost *cost, const struct sample *sample);
void cost_note_change(struct cost *cost);

/* Over the last few hundred samples; 0 until there are enough to tell. */
double cost_recent(const struct cost *cost);

/* NAN if there was no sample. */
double cost_before(const struct cost *cost);
double cost_after(const struct cost *cost);
