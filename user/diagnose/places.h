/* Amounts added up by method, and by bytecode index where that matters. */
#pragma once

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

    /* These mark a body, whose id stands in the place of the index. */
    AMOUNT_BODY,
    AMOUNT_LOOP_BODY,
    AMOUNT_PROFILED_BODY,

    AMOUNT_DISPATCH,
    AMOUNT_TRAP, /* the part of AMOUNT_DEOPT at one index */

    /* Numbers of threads, summed over the censuses. */
    AMOUNT_BLOCKED,
    AMOUNT_STALLED,
    AMOUNT_LATE_IN_LOOP,
    AMOUNT_LATE_IN_VM,
    AMOUNT_COUNT
};

enum {
    WHOLE_METHOD = -1
};

struct place {
    taddr method;
    int bci;
    int64_t amounts[AMOUNT_COUNT];
};

typedef GHashTable Places;

Places *places_new(void);
void places_add(Places *places, taddr method, int bci, unsigned amount, int64_t value);
void places_merge(Places *places, Places *more);

/* 0 if there is no such place. */
int64_t places_get(Places *places, taddr method, int bci, unsigned amount);
int64_t places_sum(Places *places, enum amount amount);

/* How many places of the method have some of that amount. */
unsigned places_count(Places *places, taddr method, enum amount amount);

/* Up to `limit` places (struct place *, still owned by `places`) with most of that amount. */
GPtrArray *places_top(Places *places, enum amount amount, guint limit);
