// SPDX-License-Identifier: MIT
/* Amounts added up by method, and by bytecode index where that matters. */
#pragma once

#include "runtime/call_note.h"
#include "runtime/runtime.h"

/* The first are the time in each tier's code. */
enum amount {
    AMOUNT_COUNTERS = TIER_COUNT,
    AMOUNT_DEOPT,
    AMOUNT_COMPILE,
    AMOUNT_PATCHED,
    AMOUNT_RUNTIME, /* in native code that no native method called */
    /* Time while the compiler that would take the code further was idle. */
    AMOUNT_UNCOMPILED,
    AMOUNT_UNOPTIMISED,
    AMOUNT_INLINED, /* in optimised code, as the innermost method */
    AMOUNT_METHOD,  /* all time that makes a method worth a closer look */

    /* These mark a body, whose id stands in place of the index. */
    AMOUNT_BODY,
    AMOUNT_LOOP_BODY,
    AMOUNT_PROFILED_BODY,

    AMOUNT_DISPATCH,
    AMOUNT_SIGNS,                            /* plus an enum call_sign */
    AMOUNT_TRAP = AMOUNT_SIGNS + CALL_SIGNS, /* the part of AMOUNT_DEOPT at one index */

    /* Numbers of threads, summed over the censuses. */
    AMOUNT_STALLED,
    AMOUNT_LATE_IN_LOOP,
    AMOUNT_LATE_IN_VM,
    AMOUNT_LATE_ALLOCATING, /* a part of that */
    AMOUNT_COUNT
};

enum {
    WHOLE_METHOD = -1
};

struct location {
    taddr method;
    int bci;
    int64_t amounts[AMOUNT_COUNT];
};

typedef GHashTable Locations;

Locations *locations_new(void);
void locations_add(Locations *locations, taddr method, int bci, unsigned amount, int64_t value);
void locations_merge(Locations *locations, Locations *more);

/* 0 if there is no such location. */
int64_t locations_get(Locations *locations, taddr method, int bci, unsigned amount);
int64_t locations_sum(Locations *locations, enum amount amount);

/* How many locations of the method have some of that amount. */
unsigned locations_count(Locations *locations, taddr method, enum amount amount);

/* Up to `limit` locations (struct location *, still owned by `locations`) with most of that amount.
 */
GPtrArray *locations_top(Locations *locations, enum amount amount, guint limit);
