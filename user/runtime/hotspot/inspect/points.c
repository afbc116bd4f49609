// SPDX-License-Identifier: MIT
/* Turns MethodData's records into the branches, switches, calls and type checks of inspect.h. */
#include "runtime/hotspot/inspect/inspect.h"

#include "base/bytes.h"
#include "runtime/hotspot/vm/metadata.h"

struct decoder {
    const struct hotspot *vm;
    struct memory *memory;
    const struct method_data *data;
    struct method_profile *profile;
    struct callee_layout callees;
    const struct record *record; /* the one being decoded */
};

static int line_at(const struct decoder *decoder, int64_t bci)
{
    if (bci < 0 || bci >= decoder->data->code_size)
        return 0;
    return method_line(&decoder->data->lines, decoder->memory, decoder->profile->totals.method,
                       (int32_t)bci);
}

/* A big-endian operand of 2 or 4 bytes; 0 past the end of the code. */
static int32_t operand(const struct method_data *data, uint64_t at, unsigned size)
{
    uint32_t value = 0;
    for (unsigned i = 0; i < size && at + size <= data->code_size; i++)
        value = value << 8U | data->code[at + i];
    return size == 2 ? (int16_t)value : (int32_t)value;
}

static struct count take_count(const struct decoder *decoder, uint32_t cell)
{
    int64_t value = record_cell(decoder->data, decoder->record, cell);
    /* Of a cell, 32 bits are watched. */
    taddr word = record_cell_address(decoder->data, decoder->record, cell) +
                 bytes_low(sizeof value, sizeof(uint32_t));
    g_array_append_val(decoder->profile->words, word);
    return (struct count){(uint64_t)MAX(value, 0), word};
}

static struct profile_point *add_point(const struct decoder *decoder, enum point_kind kind,
                                       const char *operation)
{
    struct profile_point *point = profile_add_point(decoder->profile, kind);
    point->operation = operation;
    point->bci = decoder->record->bci;
    point->line = line_at(decoder, point->bci);
    return point;
}

/* The outcome that is counted in `cell` and leads `distance` bytes on. */
static struct outcome jump(const struct decoder *decoder, uint32_t cell, int32_t distance)
{
    return (struct outcome){
        .count = take_count(decoder, cell),
        .line = line_at(decoder, (int64_t)decoder->record->bci + distance),
    };
}

/* Cells: taken, a displacement, not taken. */
static void add_branch(const struct decoder *decoder)
{
    struct profile_point *point = add_point(decoder, POINT_BRANCH, "if");
    struct outcome taken = jump(decoder, 0, operand(decoder->data, decoder->record->bci + 1U, 2));
    struct outcome not_taken = jump(decoder, 2, 3);
    g_array_append_val(point->outcomes, taken);
    g_array_append_val(point->outcomes, not_taken);
}

/*
 * Cells: a length, then a count and a displacement for the default and for each case.
 * Operands: the default's distance, then either the lowest and highest key and each distance, or
 * the number of cases and each key with its distance.
 */
static bool add_switch(const struct decoder *decoder)
{
    const struct method_data *data = decoder->data;
    const struct record *record = decoder->record;
    if (record->cells < 3)
        return false;
    uint32_t cases = (record->cells - 3) / 2;
    uint64_t at = (record->bci + 4U) & ~3U;
    int64_t low = operand(data, at + 4, 4), high = operand(data, at + 8, 4);

    /* A debugger's breakpoint hides which of the two it is. */
    uint8_t bytecode = data->code[record->bci];
    bool table = bytecode == BC_TABLESWITCH || (bytecode == BC_BREAKPOINT && low != cases);
    uint64_t stride = table ? 4 : 8;
    if ((table ? high - low + 1 : low) != cases ||
        at + (table ? 12 : 8) + cases * stride > data->code_size)
        return false;

    struct profile_point *point = add_point(decoder, POINT_SWITCH, "switch");
    point->interpreter_only =
        !hotspot_flag(decoder->vm, decoder->memory, "UseSwitchProfiling", 1, false);
    for (uint32_t i = 0; i < cases; i++) {
        struct outcome outcome = jump(decoder, 3 + 2 * i, operand(data, at + 12 + i * stride, 4));
        outcome.has_key = true;
        outcome.key = table ? (int32_t)(low + i) : operand(data, at + 8 + i * stride, 4);
        g_array_append_val(point->outcomes, outcome);
    }
    struct outcome otherwise = jump(decoder, 1, operand(data, at, 4));
    g_array_append_val(point->outcomes, otherwise);
    return true;
}

static void add_types(const struct decoder *decoder, struct profile_point *point)
{
    const struct method_data *data = decoder->data;
    for (uint32_t row = 0; row < data->rows; row++) {
        uint32_t cell = data->first_row + 2 * row;
        taddr klass = (taddr)record_cell(data, decoder->record, cell);
        struct outcome outcome = {.count = take_count(decoder, cell + 1)};
        if (!klass)
            continue;
        outcome.type = klass_name(decoder->vm, decoder->memory, klass);
        g_array_append_val(point->outcomes, outcome);
    }
    point->full = point->outcomes->len == data->rows;
    point->null_seen = decoder->record->null_seen;
}

/* The VM has rewritten the operand in its own byte order. */
static char *callee_of(const struct decoder *decoder)
{
    const struct method_data *data = decoder->data;
    uint32_t bci = decoder->record->bci;
    uint16_t index;
    if (data->code[bci] == BC_INVOKEDYNAMIC || data->code[bci] == BC_BREAKPOINT ||
        bci + 1 + sizeof index > data->code_size)
        return NULL;
    memcpy(&index, data->code + bci + 1, sizeof index);
    return callee_name(decoder->vm, &decoder->callees, decoder->memory,
                       decoder->profile->totals.method, index);
}

/* Cells: a count, then the rows if the call is virtual. */
static void add_call(const struct decoder *decoder, bool virtual)
{
    struct profile_point *point = add_point(decoder, POINT_CALL, "call");
    point->callee = callee_of(decoder);
    point->other = take_count(decoder, 0);
    if (virtual)
        add_types(decoder, point);
    /* A virtual call to a method that cannot be overridden is only counted. */
    point->dynamic = virtual && (point->outcomes->len || point->full || !point->other.value);
}

static void add_type_check(const struct decoder *decoder)
{
    uint8_t bytecode = decoder->data->code[decoder->record->bci];
    const char *operation = bytecode == BC_AASTORE      ? "array store"
                            : bytecode == BC_INSTANCEOF ? "instanceof"
                                                        : "cast";
    struct profile_point *point = add_point(decoder, POINT_TYPE_CHECK, operation);
    add_types(decoder, point);
    if (!decoder->data->counts_failures) {
        point->other = take_count(decoder, 0);
        return;
    }
    int64_t count = record_cell(decoder->data, decoder->record, 0);
    point->failed = count < 0 ? -(uint64_t)count : 0;
    point->other_unknown = point->full;
}

static bool add_record(const struct decoder *decoder)
{
    switch (decoder->record->tag) {
    case TAG_MULTI_BRANCH:
        return add_switch(decoder);
    case TAG_BRANCH:
    case TAG_COMPARISON:
        add_branch(decoder);
        break;
    case TAG_COUNTER:
    case TAG_CALL_TYPE:
        add_call(decoder, false);
        break;
    case TAG_VIRTUAL_CALL:
    case TAG_VIRTUAL_CALL_TYPE:
        add_call(decoder, true);
        break;
    case TAG_RECEIVER_TYPE:
    case TAG_ARRAY_STORE:
        add_type_check(decoder);
        break;
    default:
        break;
    }
    return true;
}

bool points_decode(const struct hotspot *vm, struct memory *memory, const struct method_data *data,
                   struct method_profile *profile)
{
    struct decoder decoder = {vm, memory, data, profile, callee_layout_of(vm), NULL};
    for (guint i = 0; i < data->records->len; i++) {
        decoder.record = &g_array_index(data->records, struct record, i);
        if (!add_record(&decoder))
            return false;
    }
    return true;
}
