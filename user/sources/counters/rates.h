// SPDX-License-Identifier: MIT
/*
 * How far each of a set of 32-bit counts has risen, as seen through the sweep. The counts may wrap,
 * and may step back when threads race to raise them. For one thread.
 */
#pragma once

#include "runtime/inspect.h"
#include "sources/counters/sweep.h"

/* Sweep at least this often, or the fastest counts could go all the way round unseen. */
#define RATES_PERIOD (500 * MILLISECOND)

typedef struct rates Rates;

/* The sweeper and the target outlive it. */
struct rates *rates_new(struct sweeper *sweeper, const struct target *target);
void rates_free(struct rates *rates);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Rates, rates_free)

/* Follows a word from the next sweep on, unless it does already. False if the sweep is full. */
bool rates_follow(struct rates *rates, taddr address, unsigned shift);
bool rates_follow_total(struct rates *rates, const struct total *total);

bool rates_sweep(struct rates *rates, GError **error);

/* The time between the first sweep and the latest. */
nanos rates_time(const struct rates *rates);

/* Whether two sweeps have seen each of its words. */
bool rates_measured(const struct rates *rates, const struct total *total);

/* A count's rise a second while it was followed. One that was not followed is taken to be new, and
 * so to have risen from 0 since the first sweep. */
double rates_of_count(const struct rates *rates, struct count count);
double rates_of_total(const struct rates *rates, const struct total *total);
double rates_of_terms(const struct rates *rates, const GArray *terms);

/* What a word's count rose by between two readings; negative if it stepped back. */
int64_t count_delta(uint32_t before, uint32_t after, unsigned shift);
