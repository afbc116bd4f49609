// SPDX-License-Identifier: MIT
/*
 * A JVM's CPU time by tier. The kernel says how much there was, and the samples only how to split
 * it, so the sum is exact however few samples a JVM gets. No figure ever goes down.
 */
#pragma once

#include "profile/profile.h"

struct cpu_split {
    nanos category_time[CATEGORY_COUNT];
    nanos unknown_time; /* from before the first sample */
    nanos counter_time; /* a part of the tiers' */
    struct totals sampled;

    nanos settled;             /* the sum so far */
    struct totals recent, mix; /* the samples since then, and the last that there were */
};

/* Start with all zeros. */
void cpu_split_add(struct cpu_split *split, const struct sample *sample);

/* Puts the process's time so far down as unknown: no sample can speak for it. Call it first. */
void cpu_split_skip(struct cpu_split *split, nanos cpu_time);

/* Splits what the process has used beyond `settled`. `cpu_time` is its total. */
void cpu_split_settle(struct cpu_split *split, nanos cpu_time);
