/*
 * How far each of a set of 32-bit counts has risen, as seen through the sweep. The counts may wrap,
 * and may step back when threads race to raise them. For one thread.
 */
#pragma once

#include "runtime/inspect.h"
#include "sources/counters/sweep.h"

/* Sweep at least this often, or the fastest counts could go all the way round unseen. */
#define RISES_PERIOD (500 * MILLISECOND)

typedef struct rises Rises;

/* The sweeper and the target outlive it. */
struct rises *rises_new(struct sweeper *sweeper, const struct target *target);
void rises_free(struct rises *rises);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Rises, rises_free)

/* Follows a word from the next sweep on, unless it does already. False if the sweep is full. */
bool rises_follow(struct rises *rises, taddr address, unsigned shift);
bool rises_follow_total(struct rises *rises, const struct total *total);

bool rises_sweep(struct rises *rises, GError **error);

/* The time between the first sweep and the latest. */
nanos rises_time(const struct rises *rises);

/* Whether two sweeps have seen each of its words. */
bool rises_measured(const struct rises *rises, const struct total *total);

/* A count's rise a second while it was followed. One that was not followed is taken to be new, and
 * so to have risen from 0 since the first sweep. */
double rises_rate(const struct rises *rises, struct count count);
double rises_total_rate(const struct rises *rises, const struct total *total);
double rises_derived_rate(const struct rises *rises, const GArray *terms);

/* What a word's count rose by between two readings; negative if it stepped back. */
int64_t count_rise(uint32_t before, uint32_t after, unsigned shift);
