// SPDX-License-Identifier: MIT
/* The JIT's own counts for some methods, and how fast they move. For one thread. */
#pragma once

#include "base/pattern.h"
#include "patch/patched.h"
#include "sources/counters/rates.h"

/* Why a method's counts stand still while it runs. */
enum frozen {
    FROZEN_NOT,
    FROZEN_OPTIMISED, /* its code, or that of its running loop, is the optimiser's */
    FROZEN_UNCOUNTED, /* it was compiled without counters */
    FROZEN_PATCHED,
};

struct counted_method {
    char *name, *signature;
    struct method_totals totals;
    double invocation_rate, loop_rate; /* a second */
    enum frozen frozen;
    struct method_profile *profile; /* NULL unless details were asked for, and could be read */
};

struct counters_choice {
    struct patterns *patterns; /* the methods that match these, */
    taddr method;              /* or else this one, or else, without details, all that have run */
    size_t most;               /* only so many, the busiest, are kept; 0 for all */
};

/* The methods beyond `most`, and those of them that have counted nothing. */
struct left_out {
    size_t all, idle;
};

typedef struct counters {
    const struct runtime *runtime;
    struct counters_choice choice;
    struct patched *patched;
    struct rates *rates; /* sweep it while watching; it gives the rates of the profiles' counts */
    GArray *methods;     /* struct counted_method, busiest first, as of the last counters_read */
    struct left_out left_out;
} Counters;

/* Starts to follow the chosen methods. The patterns, like the other two, must outlive it. */
struct counters *counters_start(const struct runtime *runtime, struct sweeper *sweeper,
                                struct counters_choice choice, GError **error);
void counters_free(struct counters *counters);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Counters, counters_free)

/* Fills `methods` afresh, with rates since the start. If the target has exited, fails and keeps
 * the last counts, with their rates up to the last sweep. */
bool counters_read(struct counters *counters, GError **error);

static inline bool has_counts(const struct counted_method *method)
{
    return method->totals.invocations.value || method->totals.loops.value || method->totals.tier;
}

/* The tier that stands for a method: that of its entry, or else that of its running loop. */
static inline unsigned counted_tier(const struct method_totals *totals)
{
    return totals->tier ?: totals->osr_tier;
}
