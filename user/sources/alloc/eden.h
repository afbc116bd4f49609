// SPDX-License-Identifier: MIT
/*
 * When the watchpoint on eden's top is worth its cost. While a CPU has a watchpoint, it may fill
 * and copy memory ten times slower, for every process. So it is set only while many bytes are
 * missed, and is given up for a while if it proves that they do not bypass the VM.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* What one cycle of the probe showed. */
struct eden_news {
    bool misses;      /* the VM counts many bytes that the probe has not seen */
    bool was_watched; /* false if no debug register was free */
    uint64_t hits, seen;
    uint64_t taken; /* the part of `seen` that only the watchpoint saw */
};

struct eden_plan {
    bool watches;
    bool is_needless; /* it has just proved to see next to nothing */
    double next_try;
    uint64_t hits, seen, taken; /* since it was last judged */
};

/* `now` is in seconds, from any start. */
void eden_plan_update(struct eden_plan *plan, const struct eden_news *news, double now);
