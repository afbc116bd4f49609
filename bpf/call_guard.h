// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * What tracing has counted and cost so far.
 *
 * The guard charges each hit with the cost that jitctl measured at its start. It pauses the probe
 * once a CPU's hits have used up their credit.
 */
#pragma once

#include "capture.h"
#include "trace.h"

const volatile __u64 threshold;

struct probe_state state;

struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, struct trace_counts);
} counts SEC(".maps");

static __always_inline struct trace_counts *cpu_counts(void)
{
    return bpf_map_lookup_elem(&counts, &(__u32){0});
}

static __always_inline void charge(struct trace_counts *cpu, __u64 now, __u64 debt)
{
    cpu->paid_at = (cpu->paid_at > now ? cpu->paid_at : now) + debt;
    cpu->debt += debt;
    if (cpu->paid_at - now > state.credit && !state.paused_at)
        state.paused_at = now;
}
