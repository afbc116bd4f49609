// SPDX-License-Identifier: MIT
/*
 * The proof that a run of instructions may be skipped. A region is such a run:
 *
 *  - control enters only at its first instruction, and all paths leave for the same one;
 *  - it has no call, safepoint, implicit check or loop, save a counter's overflow stub;
 *  - it has no fence, save one that only a test of the profile leads to;
 *  - every store in it goes to a profile area;
 *  - no register or flag that it changes is read later;
 *  - a register that it changes and that the VM may see later is left holding scratch.
 */
#pragma once

#include "isa/analysis/roles.h"

struct region {
    int32_t first, end; /* nodes */
    int32_t exit;
    unsigned effects;
};

/* The shortest region from `first` that has the most of the effects of `reference` up to the node
 * `last_effect`. False if there is none with any. */
bool region_find(const struct flow *flow, const struct role *roles, int32_t reference,
                 int32_t first, int32_t last_effect, struct region *region);

/* Whether the node is a counter's branch to its overflow stub. */
bool region_is_overflow(const struct flow *flow, const struct role *roles, int32_t at);
