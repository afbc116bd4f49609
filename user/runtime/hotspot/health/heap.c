// SPDX-License-Identifier: MIT
#include "runtime/hotspot/health/heap.h"

#include "runtime/hotspot/vm/perfdata.h"

static const char *const spaces[] = {
    "sun.gc.generation.0.space.0.used",
    "sun.gc.generation.0.space.1.used",
    "sun.gc.generation.0.space.2.used",
    "sun.gc.generation.1.space.0.used",
};

/* From GCCause::to_string. */
static const char *const allocation_causes[] = {
    "Allocation Failure",
    "Allocation Rate",
    "Allocation Stall",
    "Ergonomics",
    "High Usage",
    "G1 Evacuation Pause",
    "G1 Compaction Pause",
    "G1 Humongous Allocation",
    "G1 Preventive Collection",
    "Concurrent GC",
    NULL,
};

static int64_t read_used(struct memory *memory, GHashTable *perfdata)
{
    int64_t total = HEALTH_UNKNOWN;
    for (size_t i = 0; i < G_N_ELEMENTS(spaces); i++) {
        uint64_t used;
        if (memory_read(memory, perfdata_find(perfdata, spaces[i]), &used, sizeof used) &&
            used < INT64_MAX / G_N_ELEMENTS(spaces))
            total = MAX(total, 0) + (int64_t)used;
    }
    return total;
}

static bool read_cause(struct memory *memory, taddr text, struct heap *heap)
{
    g_autofree char *cause = memory_string(memory, text, sizeof heap->cause);
    if (!cause || !g_str_is_ascii(cause) || g_str_equal(cause, "No GC"))
        return false;
    g_strlcpy(heap->cause, cause, sizeof heap->cause);
    heap->cause_kind = g_strv_contains(allocation_causes, cause) ? CAUSE_ALLOCATION
                       : g_str_equal(cause, "System.gc()")       ? CAUSE_EXPLICIT
                                                                 : CAUSE_OTHER;
    return true;
}

struct heap heap_read(const struct hotspot *vm, struct memory *memory, GHashTable *perfdata)
{
    struct heap heap = {
        .used = read_used(memory, perfdata),
        .limit = MAX(hotspot_flag(vm, memory, "MaxHeapSize", 8, HEALTH_UNKNOWN), HEALTH_UNKNOWN),
    };
    if (!read_cause(memory, perfdata_find(perfdata, "sun.gc.cause"), &heap))
        read_cause(memory, perfdata_find(perfdata, "sun.gc.lastCause"), &heap);
    return heap;
}
