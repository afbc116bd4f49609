// SPDX-License-Identifier: MIT
/* The traps that MethodData remembers: a byte for each reason, and a few bits for each bytecode. */
#include "runtime/hotspot/inspect/inspect.h"

enum {
    MAX_REASONS = 64
};

/* The VM numbers these differently in each release, and exports the numbers by name. */
static const char *const reasons[] = {
    "null_check",
    "null_assert",
    "range_check",
    "class_check",
    "array_check",
    "intrinsic",
    "bimorphic",
    "profile_predicate",
    "auto_vectorization_check",
    "unloaded",
    "uninitialized",
    "initialized",
    "unreached",
    "unhandled",
    "constraint",
    "div0_check",
    "age",
    "predicate",
    "loop_limit_check",
    "speculate_class_check",
    "speculate_null_check",
    "speculate_null_assert",
    "rtm_state_change",
    "unstable_if",
    "unstable_fused_if",
    "receiver_constraint",
};

static int64_t reason_number(const struct hotspot *vm, const char *name)
{
    g_autofree char *constant = g_strconcat("Deoptimization::Reason_", name, NULL);
    return tables_constant(vm->tables, constant, -1);
}

static const char *reason_name(const struct hotspot *vm, uint32_t number)
{
    if (number == UINT32_MAX)
        return "many";
    for (size_t i = 0; i < G_N_ELEMENTS(reasons); i++)
        if (reason_number(vm, reasons[i]) == number)
            return reasons[i];
    return "unknown";
}

/* By bytecode, some reasons are stored as others that cannot occur at such a bytecode. */
static const char *reason_at(const struct hotspot *vm, const struct method_data *data,
                             const struct record *record)
{
    const char *stored = reason_name(vm, record->trap_reason);
    uint8_t bytecode = data->code[record->bci];
    bool branches = record->tag == TAG_BRANCH || record->tag == TAG_COMPARISON ||
                    record->tag == TAG_MULTI_BRANCH;
    bool divides =
        bytecode == BC_IDIV || bytecode == BC_LDIV || bytecode == BC_IREM || bytecode == BC_LREM;
    if (branches && g_str_equal(stored, "intrinsic"))
        return "unstable_if";
    if (branches && g_str_equal(stored, "range_check"))
        return "unstable_fused_if";
    return divides && g_str_equal(stored, "null_check") ? "div0_check" : stored;
}

static int commonest_first(const void *a, const void *b)
{
    const struct trap_total *left = a, *right = b;
    return (int)right->count - (int)left->count;
}

static int by_bci(const void *a, const void *b)
{
    const struct trap_place *left = a, *right = b;
    return left->bci - right->bci;
}

static void add_totals(const struct hotspot *vm, struct memory *memory,
                       const struct method_data *data, struct method_profile *profile)
{
    struct field history =
        tables_field(vm->tables, "MethodData::_compiler_counters._trap_hist._array[0]|"
                                 "MethodData::_trap_hist._array[0]");
    struct field overflow =
        tables_field(vm->tables, "MethodData::_compiler_counters._nof_overflow_traps|"
                                 "MethodData::_nof_overflow_traps");
    /* The last reason, where it exists, is one that the VM keeps no count of. */
    int64_t limit = reason_number(vm, "tenured");
    if (limit < 0)
        limit = reason_number(vm, "LIMIT");
    if (!history.exists || limit < 0 || limit > MAX_REASONS ||
        history.offset + (uint64_t)limit > data->size)
        return;

    for (uint32_t reason = 1; reason < limit; reason++) {
        uint8_t count = data->bytes[history.offset + reason];
        if (count == 0)
            continue;
        struct trap_total total = {reason_name(vm, reason), count, count == UINT8_MAX};
        g_array_append_val(profile->traps, total);
    }
    g_array_sort(profile->traps, commonest_first);
    profile->further_traps = (unsigned)field_int(memory, data->address, overflow);
}

void traps_decode(const struct hotspot *vm, struct memory *memory, const struct method_data *data,
                  struct method_profile *profile)
{
    add_totals(vm, memory, data, profile);
    for (guint i = 0; i < data->records->len; i++) {
        const struct record *record = &g_array_index(data->records, struct record, i);
        if (record->trap_reason == 0)
            continue;
        struct trap_place place = {
            .bci = record->bci,
            .line = method_line(&data->lines, memory, profile->totals.method, record->bci),
            .reason = reason_at(vm, data, record),
            .recompiled = record->recompiled,
        };
        g_array_append_val(profile->trap_places, place);
    }
    g_array_sort(profile->trap_places, by_bci);
}
