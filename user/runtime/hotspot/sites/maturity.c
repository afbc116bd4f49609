// SPDX-License-Identifier: MIT
#include "runtime/hotspot/sites/maturity.h"

#include "runtime/hotspot/vm/methoddata.h"

enum {
    COUNT_LIMIT = 1 << 30, /* where the VM's counts stop, at the latest */
    HOT_ONE_IN = 4,        /* a call is hot from this share of its method's calls */
    BRANCH_TAKEN = 0,      /* cells */
    BRANCH_NOT_TAKEN = 2,
};

struct thresholds {
    int64_t calls, least_calls, both, loops;
};

static struct thresholds thresholds_of(const struct hotspot *vm, struct memory *memory)
{
    return (struct thresholds){
        .calls = hotspot_flag(vm, memory, "Tier4InvocationThreshold", 4, 5000),
        .least_calls = hotspot_flag(vm, memory, "Tier4MinInvocationThreshold", 4, 600),
        .both = hotspot_flag(vm, memory, "Tier4CompileThreshold", 4, 15000),
        .loops = hotspot_flag(vm, memory, "Tier4BackEdgeThreshold", 4, 40000),
    };
}

/* The VM's call and loop predicates, for that percentage of its thresholds. */
static bool passes(struct thresholds at, struct profile_counts counts, int64_t percent)
{
    int64_t calls = counts.calls * 100, loops = counts.loops * 100;
    return calls >= at.calls * percent || loops >= at.loops * percent ||
           (calls >= at.least_calls * percent && calls + loops >= at.both * percent);
}

bool maturity_unreachable(const struct hotspot *vm, struct memory *memory)
{
    struct thresholds at = thresholds_of(vm, memory);
    return MIN(MIN(at.calls, at.both), at.loops) > COUNT_LIMIT;
}

bool maturity_believed(const struct hotspot *vm, struct memory *memory,
                       struct profile_counts counts)
{
    return passes(thresholds_of(vm, memory), counts,
                  hotspot_flag(vm, memory, "ProfileMaturityPercentage", 4, 20));
}

bool maturity_ripe(const struct hotspot *vm, struct memory *memory, struct profile_counts counts)
{
    return passes(thresholds_of(vm, memory), counts, 100) && maturity_believed(vm, memory, counts);
}

bool maturity_complete(const struct hotspot *vm, struct memory *memory, taddr method, taddr address,
                       struct profile_counts counts)
{
    g_auto(MethodData) data = {0};
    if (counts.calls < MATURE_COUNT || counts.loops > 0 ||
        !method_data_read(vm, memory, method, address, &data))
        return false;
    for (guint i = 0; i < data.records->len; i++) {
        const struct record *record = &g_array_index(data.records, struct record, i);
        bool both_ways = record->tag == TAG_BRANCH && record_cell(&data, record, BRANCH_TAKEN) &&
                         record_cell(&data, record, BRANCH_NOT_TAKEN);
        if (!both_ways && record->tag != TAG_JUMP)
            return false;
    }
    return true;
}

bool maturity_goes_by_share(const struct hotspot *vm)
{
    return g_hash_table_contains(vm->flags, "MinInlineFrequencyRatio");
}

/* -1 for a record that is not of a call. */
static int64_t call_count(const struct method_data *data, const struct record *record)
{
    bool is_virtual = record->tag == TAG_VIRTUAL_CALL || record->tag == TAG_VIRTUAL_CALL_TYPE;
    if (!is_virtual && record->tag != TAG_COUNTER && record->tag != TAG_CALL_TYPE)
        return -1;
    int64_t count = (uint32_t)record_cell(data, record, 0);
    for (uint32_t row = 0; is_virtual && row < data->rows; row++)
        count += (uint32_t)record_cell(data, record, data->first_row + 2 * row + 1);
    return count;
}

/* Profiling anew adds one threshold's worth of counts to the old ones. */
bool maturity_drowns_change(const struct hotspot *vm, struct memory *memory, taddr method,
                            taddr address, int64_t calls)
{
    int64_t added = thresholds_of(vm, memory).calls;
    g_auto(MethodData) data = {0};
    if (added * HOT_ONE_IN >= calls + added)
        return false;
    if (!method_data_read(vm, memory, method, address, &data))
        return true;
    for (guint i = 0; i < data.records->len; i++) {
        int64_t count = call_count(&data, &g_array_index(data.records, struct record, i));
        if (count >= 0 && (count + added) * HOT_ONE_IN < calls + added)
            return true;
    }
    return false;
}
