// SPDX-License-Identifier: MIT
#include "runtime/hotspot/health/heap.h"

#include "runtime/hotspot/vm/perfdata.h"

#define SPACE(generation, space) "sun.gc.generation." #generation ".space." #space

static const char *const used[] = {SPACE(0, 0) ".used", SPACE(0, 1) ".used", SPACE(0, 2) ".used",
                                   SPACE(1, 0) ".used", NULL};
static const char *const capacities[] = {"sun.gc.generation.0.capacity",
                                         "sun.gc.generation.1.capacity", NULL};
static const char *const metaspace[] = {"sun.gc.metaspace.used", NULL};
static const char *const loaded[] = {"java.cls.loadedClasses", "java.cls.sharedLoadedClasses",
                                     NULL};
static const char *const unloaded[] = {"java.cls.unloadedClasses", "java.cls.sharedUnloadedClasses",
                                       NULL};

/* By the start of their names in GCCause::to_string. */
static const struct {
    const char *prefix;
    enum collection_cause kind;
} causes[] = {
    {"Allocation ", CAUSE_ALLOCATION},
    {"Ergonomics", CAUSE_ALLOCATION},
    {"High Usage", CAUSE_ALLOCATION},
    {"G1 Periodic", CAUSE_TIMER},
    {"G1 ", CAUSE_ALLOCATION},
    {"CMS ", CAUSE_ALLOCATION},
    {"Concurrent GC", CAUSE_ALLOCATION},
    {"Upgrade To Full GC", CAUSE_ALLOCATION},
    {"System.gc()", CAUSE_EXPLICIT},
    {"Diagnostic Command", CAUSE_TOOL},
    {"Heap ", CAUSE_TOOL},
    {"JvmtiEnv ", CAUSE_TOOL},
    {"Metadata ", CAUSE_METASPACE},
    {"Last ditch", CAUSE_METASPACE},
    {"CodeCache ", CAUSE_CODE},
    {"Timer", CAUSE_TIMER},
    {"GCLocker ", CAUSE_CRITICAL},
};

/* Of those counters that the VM has. */
static int64_t read_sum(struct memory *memory, GHashTable *perfdata, const char *const *names)
{
    int64_t total = HEALTH_UNKNOWN;
    for (; *names; names++) {
        uint64_t value;
        if (memory_read(memory, perfdata_find(perfdata, *names), &value, sizeof value) &&
            value < INT64_MAX / 8)
            total = MAX(total, 0) + (int64_t)value;
    }
    return total;
}

/* CollectedHeap::_used_at_last_gc, from JDK 14 on. The tables lack it, but it follows the capacity
 * of that time, a word or two before _reserved. */
static int64_t used_at_last_collection(const struct hotspot *vm, struct memory *memory,
                                       int64_t limit)
{
    struct field reserved = tables_field(vm->tables, "CollectedHeap::_reserved");
    taddr heap = field_pointer(memory, 0, tables_field(vm->tables, "Universe::_collectedHeap"));
    for (taddr back = 2; heap && reserved.exists && back <= 3; back++) {
        taddr at = heap + reserved.offset - back * sizeof(taddr);
        uint64_t capacity = memory_u64(memory, at), left = memory_u64(memory, at + sizeof(taddr));
        if (left > UINT16_MAX && left <= capacity && capacity <= (uint64_t)MAX(limit, 0))
            return (int64_t)left;
    }
    return HEALTH_UNKNOWN;
}

/* Where there is an eden, collections empty it, and little else fills the other spaces. */
static int64_t read_live(const struct hotspot *vm, struct memory *memory, GHashTable *perfdata,
                         const struct heap *heap)
{
    if (!perfdata_find(perfdata, used[1]))
        return used_at_last_collection(vm, memory, heap->limit);
    return heap->cause[0] ? read_sum(memory, perfdata, used + 1) : HEALTH_UNKNOWN;
}

static bool read_cause(struct memory *memory, taddr text, struct heap *heap)
{
    g_autofree char *cause = memory_string(memory, text, sizeof heap->cause);
    if (!cause || !g_str_is_ascii(cause) || g_str_equal(cause, "No GC"))
        return false;
    g_strlcpy(heap->cause, cause, sizeof heap->cause);
    size_t i = 0;
    while (i < G_N_ELEMENTS(causes) && !g_str_has_prefix(cause, causes[i].prefix))
        i++;
    heap->cause_kind = i < G_N_ELEMENTS(causes) ? causes[i].kind : CAUSE_OTHER;
    return true;
}

struct heap heap_read(const struct hotspot *vm, struct memory *memory, GHashTable *perfdata)
{
    struct heap heap = {
        .used = read_sum(memory, perfdata, used),
        .capacity = read_sum(memory, perfdata, capacities),
        .metaspace =
            read_sum(memory, perfdata, metaspace) ?: HEALTH_UNKNOWN, /* until it collects */
        .classes = read_sum(memory, perfdata, loaded),
        .limit = MAX(hotspot_flag(vm, memory, "MaxHeapSize", 8, HEALTH_UNKNOWN), HEALTH_UNKNOWN),
    };
    if (!read_cause(memory, perfdata_find(perfdata, "sun.gc.cause"), &heap))
        read_cause(memory, perfdata_find(perfdata, "sun.gc.lastCause"), &heap);
    heap.classes = MAX(heap.classes - MAX(read_sum(memory, perfdata, unloaded), 0), HEALTH_UNKNOWN);
    int64_t young = hotspot_flag(vm, memory, "MaxNewSize", 8, HEALTH_UNKNOWN);
    heap.eden_limit = young > 0 && young <= heap.limit ? young : HEALTH_UNKNOWN;
    heap.live = read_live(vm, memory, perfdata, &heap);
    return heap;
}
