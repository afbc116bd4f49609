// SPDX-License-Identifier: MIT
/* What the value of a sample means. */
#pragma once

enum measure {
    MEASURE_CPU,
    MEASURE_CALL, /* a sample's time is the call's start, and its leaf the method */
    MEASURE_COUNT
};

struct measure_spec {
    const char *name;
    const char *unit;   /* as users get it; values in "seconds" are kept in nanoseconds */
    const char *sample; /* what one is called */
    const char *sum;    /* what follows their sum in a sentence */
    const char *pprof_count, *pprof_value; /* the names that pprof's viewers know */
};

extern const struct measure_spec measures[MEASURE_COUNT];
