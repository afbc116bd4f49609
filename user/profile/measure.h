// SPDX-License-Identifier: MIT
/* What the value of a sample means. */
#pragma once

#include "base/table.h"

enum measure {
    MEASURE_CPU,
    MEASURE_CALL, /* a sample's time is the call's start, and its leaf the method */
    MEASURE_WALL,
    MEASURE_LOCK,
    MEASURE_ALLOC,
    MEASURE_SAMPLES, /* of a saved profile that only counts: each sample's value is 1 */
    MEASURE_COUNT
};

typedef unsigned measure_set;
#define MEASURE_BIT(measure) (1U << (measure))

struct measure_spec {
    const char *name;
    const char *unit;   /* as users get it; values in "seconds" are kept in nanoseconds */
    const char *sample; /* what one is called */
    const char *sum;    /* what follows their sum in a sentence */
    const char *pprof_count, *pprof_value; /* the names that pprof's viewers know */
    bool has_states;                       /* its samples have the labels `state` and `idle` */
    bool has_locks;                        /* they have `class_name` and `owner` */
    bool in_bytes; /* they stand for allocated objects, and have `class_name` */
};

extern const struct measure_spec measures[MEASURE_COUNT];

bool measure_named(const char *name, enum measure *measure);
bool measure_is_time(enum measure measure);

/* "1.5s", "12 MB" or "1,234", as the unit is. */
struct number_text measure_text(enum measure measure, int64_t value);
