// SPDX-License-Identifier: MIT
/* Which four addresses to watch. These are functions of their arguments. */
#pragma once

#include "runtime/trace.h"

enum {
    MAX_WATCHED_RETURNS = TRACE_POINTS - 1,
};

/* The entry is the first point, or that is unused. The others are in order of importance. */
struct trace_plan {
    struct probe_point points[TRACE_POINTS];
    size_t needed; /* how many of the first points it is useless without */
    bool by_callers;
    bool seals; /* with all its points, no call can end unnoticed */
};

enum virtual_calls {
    VIRTUAL_IMPOSSIBLE,
    VIRTUAL_POSSIBLE,
    VIRTUAL_SEEN,
};

/* What there is to watch outside the method. Either address may be 0. */
struct surroundings {
    taddr caller, deoptimiser;
    enum virtual_calls virtual_calls;
};

size_t plan_count_returns(const struct body_ends *ends);

/*
 * Watches the entry of `ends`, which is NULL if the method has no body, and its exits. If its
 * returns are too many, watches the caller instead. That and virtual threads need the deoptimiser
 * too. Points left over keep the returns of `earlier`, which may be NULL, for the calls that are
 * still in that body.
 */
struct trace_plan plan_points(const struct body_ends *ends, const struct body_ends *earlier,
                              const struct surroundings *around);

struct caller_count {
    taddr address;
    uint64_t calls;
};

/* The caller to watch. Another takes the place of `watched`, which may be 0, if it has made over
 * twice as many calls lately. */
taddr plan_caller(taddr watched, const struct caller_count *counts, size_t count);
