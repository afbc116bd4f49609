// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Finds the slow calls of a method that is called too often to time each call.
 *
 * A thread's entry into the method switches all its breakpoints off, and jitctl switches them on
 * again a moment later. The calls in that gap cost nothing. A call that is slow outlasts its gap,
 * so its exit is seen, and since no entry came between, it began in that gap.
 */
#pragma once

#include "call_guard.h"

/* A call that surely took this much of the threshold, and may have reached it, is slow. */
enum {
    SURE_PERCENT = 80
};

struct gap gaps[TRACE_THREADS];

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, TRACE_THREADS);
    __type(key, __u32);   /* a thread's id, as jitctl sees it */
    __type(value, __u32); /* its index in `gaps` */
} gap_slots SEC(".maps");

struct start {
    __u64 time, error;
};

static __always_inline __u32 own_gap_slot(void)
{
    __u32 tid = thread_ids(bpf_get_current_task_btf()).visible;
    const __u32 *slot = bpf_map_lookup_elem(&gap_slots, &tid);
    return slot ? *slot : TRACE_THREADS;
}

static __always_inline volatile struct gap *gap_at(__u64 slot)
{
    barrier_var(slot);
    if (slot >= TRACE_THREADS)
        return NULL;
    barrier_var(slot); /* Linux 6.1 bounds only an address that is worked out after the test */
    return &gaps[slot];
}

/* A thread makes no call while it has no CPU, so a gap that closed meanwhile ended with its turn.
 * Global, like the next, so that the verifier checks it once. */
__noinline int narrow_gap(__u32 slot, __u32 tid, __u64 off_since)
{
    volatile struct gap *gap = gap_at(slot);
    if (gap && gap->tid == tid && gap->closed == gap->opened && off_since >= gap->opened_at &&
        off_since < gap->closed_at)
        gap->closed_at = off_since;
    return 0;
}

/* True if an exit at `now` ends a slow call. */
__noinline int leave_gap(__u32 slot, __u64 now, struct start *start)
{
    volatile struct gap *gap = gap_at(slot);
    struct trace_counts *cpu = cpu_counts();
    if (!gap || !cpu || !start || gap->closed != gap->opened)
        return false;
    if (gap->left == gap->opened) {
        /* It began before the watch, or else around another call. */
        state.saw_recursion |= gap->opened > 0;
        cpu->orphans++;
        return false;
    }
    gap->left = gap->opened;
    __u64 most = now - gap->opened_at, least = now > gap->closed_at ? now - gap->closed_at : 0;
    if (most < threshold)
        return false;
    if (least < threshold / 100 * SURE_PERCENT) {
        cpu->orphans++;
        return false;
    }
    __u64 duration = (most + least) / 2 > threshold ? (most + least) / 2 : threshold;
    *start = (struct start){now - duration, duration - least};
    return true;
}
