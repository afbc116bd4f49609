// SPDX-License-Identifier: MIT
/*
 * Where a virtual thread keeps its frames while they are off the stack: its Continuation has a list
 * of StackChunks, the youngest frames first. A thread that is mounted again gets back only a few
 * frames at a time, so even a running one may have some there.
 */
#pragma once

#include <sample.h>

#include "runtime/hotspot/vm/objects.h"

struct continuation_layout {
    taddr thread_klass, continuation_klass, chunk_klass;
    struct chunk_fields chunks;
    uint32_t flags, lock_count; /* of a chunk; from JDK 24 it holds its thread's lock stack */
    uint32_t waiter;            /* of a VirtualThread, from JDK 24: its ObjectWaiter */
};

/* False if the VM has no virtual threads. */
bool continuation_layout_read(struct continuation_layout *layout, const struct hotspot *vm,
                              struct memory *memory);
