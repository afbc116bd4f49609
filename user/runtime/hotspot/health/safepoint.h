// SPDX-License-Identifier: MIT
/* Whether a safepoint is under way. The VM's totals count one only when it has ended. */
#pragma once

#include "runtime/health.h"
#include "runtime/hotspot/vm/threads.h"

/* Start with `layout` set and the rest zero. */
struct safepoint_watch {
    const struct thread_layout *layout;
    taddr thread, state; /* one of the VM's idle threads, and its ThreadSafepointState */
    nanos next_search;
};

/* As `paused` of struct health. */
int safepoint_under_way(struct safepoint_watch *watch, struct memory *memory, nanos now);

/* The address of a byte that is 0 except during a safepoint; 0 if none was found. */
taddr safepoint_mark(struct safepoint_watch *watch, struct memory *memory, nanos now);
