// SPDX-License-Identifier: MIT
/* The methods that one call was sampled in. */
#pragma once

#include "observe/links.h"

enum {
    CALLEES_LISTED = 6
};

struct callees {
    struct callee {
        taddr method;
        nanos time, small_time; /* as in struct call_link */
    } top[CALLEES_LISTED];      /* the costliest first, then zeros */
    size_t count;
    nanos time; /* of all, listed or not */
};

/* `calls` has struct call_link, the costliest first. */
struct callees callees_of(const GArray *calls, taddr method, int bci);

static inline nanos callees_first_two(const struct callees *callees)
{
    return callees->top[0].time + callees->top[1].time;
}
