// SPDX-License-Identifier: MIT
/* Which Java threads the VM holds, and which keep it from a pause, and where. */
#pragma once

#include "runtime/health.h"
#include "runtime/hotspot/vm/lines.h"
#include "runtime/hotspot/vm/scopes.h"
#include "runtime/hotspot/vm/threads.h"

struct census_layout {
    const struct hotspot *vm;
    const struct thread_layout *threads;
    struct scope_layout scopes;
    struct line_layout lines;
    struct field pending_monitor, access_flags, last_sp, last_pc, last_fp;
};

bool census_layout_resolve(struct census_layout *layout, const struct hotspot *vm,
                           const struct thread_layout *threads);

void census_take(const struct census_layout *layout, struct memory *memory, bool paused,
                 struct census *census);

/* The innermost Java method of a thread that is not running Java code; 0 if it is not found. Its
 * index is -1 if that is unknown. One ISA's file implements it. */
struct scope census_last_scope(const struct census_layout *layout, struct memory *memory,
                               taddr thread);
