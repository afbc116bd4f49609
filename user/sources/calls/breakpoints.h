// SPDX-License-Identifier: MIT
/*
 * Hardware breakpoints that run a BPF program. Those of the CPUs cover new threads, and add nothing
 * to their context switches. They go with jitctl's descriptors, however it ends.
 */
#pragma once

#include <sys/types.h>
#include <trace.h>

#include "base/address.h"
#include "base/clock.h"

struct breakpoint_traits {
    nanos hit_cost;
    bool self_disabling; /* the kernel switches one off when its program returns 1 (Linux 6.10) */
};

/* Tries a breakpoint on jitctl itself. `program` may be -1. Fails if there are no debug registers,
 * or none is free. */
bool breakpoint_probe(int program, struct breakpoint_traits *traits, GError **error);

/* One address, on every CPU that is online. Fails with ERROR_BUSY if a CPU has no free register. */
struct breakpoint *breakpoint_set(taddr address, int program,
                                  const struct breakpoint_traits *traits, GError **error);
/* The same for writes of the word at an address, but off. This takes the kernel milliseconds, and
 * switching it on does not. */
struct breakpoint *breakpoint_watch(taddr address, int program, GError **error);
void breakpoint_enable(const struct breakpoint *breakpoint, const struct breakpoint_traits *traits);

/* One thread's own, on the points up to the first that is unused. They all go off for good when the
 * program returns 1 for the first. Fails with NULL and errno. */
struct breakpoint *breakpoint_group(pid_t tid, const struct probe_point points[TRACE_POINTS],
                                    int program);

void breakpoint_clear(struct breakpoint *breakpoint);
