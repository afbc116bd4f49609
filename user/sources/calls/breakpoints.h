// SPDX-License-Identifier: MIT
/*
 * Hardware execute breakpoints that run a BPF program. They belong to the CPUs, not to the target's
 * threads: so they cover new threads, add nothing to its context switches, and can be made to
 * switch themselves off. They go with jitctl's descriptors, however it ends.
 */
#pragma once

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
/* The same for writes of the word at an address. */
struct breakpoint *breakpoint_watch(taddr address, int program,
                                    const struct breakpoint_traits *traits, GError **error);
void breakpoint_clear(struct breakpoint *breakpoint);
