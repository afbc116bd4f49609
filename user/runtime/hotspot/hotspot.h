// SPDX-License-Identifier: MIT
/* HotSpot, from JDK 8 on: what the files of this directory share. */
#pragma once

#include "runtime/hotspot/vm/layout.h"
#include "runtime/runtime.h"

enum hotspot_tier {
    TIER_C1_PLAIN = 1,
    TIER_C1_COUNTED,
    TIER_C1_PROFILED,
    TIER_C2
};

enum {
    MAX_CODE_HEAPS = 8
};

struct code_heap {
    taddr address;     /* of the CodeHeap */
    taddr low, limit;  /* its reserved range */
    taddr segment_map; /* one byte a segment */
    unsigned segment_shift;
};

struct hotspot {
    struct runtime runtime;
    taddr library; /* where libjvm.so starts */
    struct tables *tables;
    struct layout layout;
    GHashTable *flags;     /* name -> address of the value */
    GHashTable *int_flags; /* the addresses of those that the VM says are int or uint */
    struct code_heap heaps[MAX_CODE_HEAPS];
    size_t heap_count;
    struct site_layout *sites;
    struct trace_layout *trace; /* there unless the runtime lacks PART_CALLS */
};

static inline const struct hotspot *hotspot_of(const struct runtime *runtime)
{
    return (const struct hotspot *)runtime;
}

/* 8, 11, 17 and so on; 0 if the VM does not say. */
int hotspot_release(const struct hotspot *vm);

/* The present value of the -XX flag `name`, whose type has `size` bytes: 1 for bool, 4 for int and
 * uint, 8 for intx, uintx and size_t. Some types differ by release, so 4 also gives the low half of
 * a wider one. `otherwise` if this VM has no such flag. */
int64_t hotspot_flag(const struct hotspot *vm, struct memory *memory, const char *name, size_t size,
                     int64_t otherwise);

extern const struct site_ops hotspot_site_ops;
extern const struct frame_ops hotspot_frame_ops;
extern const struct facts_ops hotspot_facts_ops;
extern const struct health_ops hotspot_health_ops;
extern const struct inspect_ops hotspot_inspect_ops;
extern const struct thread_ops hotspot_thread_ops;
extern const struct allocation_ops hotspot_allocation_ops;
extern const struct trace_ops hotspot_trace_ops;
extern const struct repair_ops hotspot_repair_ops;
