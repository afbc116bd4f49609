// SPDX-License-Identifier: MIT
/* Measures the pauses of a VM that keeps no totals, by looking at random instants. A fixed period
 * could fall into step with them. */
#pragma once

#include "runtime/health.h"

/*
 * The looks so far, by what they saw. On busy CPUs jitctl gets its turn sooner while the JVM is
 * paused, so only a look that came on time proves a pause.
 */
struct glances {
    uint64_t total;
    uint64_t reads; /* a late one stands for several looks, but is only one piece of evidence */
    uint64_t seen[PAUSE_PHASES], on_time[PAUSE_PHASES];
};

struct glances glances_since(const struct glances *now, const struct glances *before);

/* Between which a share of the time lies, beyond chance, if that many of the looks saw it. */
double glances_least(const struct glances *glances, uint64_t count);
double glances_most(const struct glances *glances, uint64_t count);

struct glancer;

/* Starts a thread that looks some hundred times a window. NULL if this VM has no need of that, or
 * does not allow it. The reader must outlive it. */
struct glancer *glancer_start(const struct health_reader *reader, nanos window);

/* These take NULL too. */
void glancer_stop(struct glancer *glancer);
struct glances glancer_read(struct glancer *glancer);

/* Slows it down to its part, from 0 to 1, of the looks that all JVMs may get together. */
void glancer_share(struct glancer *glancer, double portion);
