// SPDX-License-Identifier: MIT
/*
 * The order is that of JDK 26, without the fields of JVMCI, which 27 dropped. Only the history of
 * traps has a size that varies. Each profile that is read is checked again: its records must follow
 * its method's bytecodes, and end where it says that they do.
 */
#include "runtime/hotspot/vm/unlisted.h"

enum {
    INT = sizeof(int32_t),
    WORD = sizeof(taddr),
    METHOD = 8,
    HISTORY = 48,
    MAX_HISTORY = 64,
    SIZE_AFTER_HISTORY = 88,
};

#define COUNTERS "MethodData::_compiler_counters."

static const struct unlisted {
    const char *name;
    uint8_t size;
    bool after_history; /* the offset counts from its end */
    uint8_t offset;
} fields[] = {
    {"MethodData::_size", INT, false, 16},
    {COUNTERS "_nof_decompiles", INT, false, 32},
    {COUNTERS "_nof_overflow_recompiles", INT, false, 36},
    {COUNTERS "_nof_overflow_traps", INT, false, 40},
    {COUNTERS "_trap_hist._array[0]", 1, false, HISTORY},
    {"MethodData::_arg_returned", WORD, true, 24},
    {"MethodData::_tenure_traps", INT, true, 48},
    {"MethodData::_data_size", INT, true, 68},
    {"MethodData::_data[0]", WORD, true, 80},
    {"DataLayout::_header._struct._traps", INT, false, 4},
};

static bool lists_any(const struct tables *tables)
{
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++)
        if (tables_have(tables, fields[i].name))
            return true;
    return false;
}

void unlisted_add(struct tables *tables)
{
    /* A byte for each reason but the last, in whole words. */
    uint64_t reasons = (uint64_t)tables_constant(tables, "Deoptimization::Reason_LIMIT", 0) - 1;
    uint64_t history_end = HISTORY + (reasons + WORD - 1) / WORD * WORD;
    if (lists_any(tables) || reasons > MAX_HISTORY ||
        tables_field(tables, "MethodData::_method").offset != METHOD ||
        tables_type_size(tables, "MethodData") != history_end + SIZE_AFTER_HISTORY)
        return;
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++) {
        uint64_t offset = fields[i].offset + (fields[i].after_history ? history_end : 0);
        struct field field = {.exists = true, .size = fields[i].size, .offset = offset};
        tables_add_field(tables, fields[i].name, field);
    }
}
