// SPDX-License-Identifier: MIT
#include "runtime/hotspot/vm/methoddata.h"

enum {
    CELL = 8,
    MAX_SIZE = 16 << 20, /* 64 KB of the costliest bytecodes need about half of this */
    MAX_ROWS = 8,        /* the VM's own limit on TypeProfileWidth */
    MAX_RET_ROWS = 5000, /* and on BciProfileWidth */
};

/* What decides the records' sizes. The tables give none of it. */
struct format {
    uint32_t start, end; /* of the records for profiled bytecodes */
    uint32_t method_rows, ret_rows;
    bool wide_traps; /* the trap state has a word of its own, not the flags' upper half */
    bool has_values; /* the VM has the records that came with value objects */
};

int64_t record_cell(const struct method_data *data, const struct record *record, uint32_t cell)
{
    uint64_t offset = record->offset + (1 + (uint64_t)cell) * CELL;
    int64_t value = 0;
    if (offset + CELL <= data->size)
        memcpy(&value, data->bytes + offset, CELL);
    return value;
}

taddr record_cell_address(const struct method_data *data, const struct record *record,
                          uint32_t cell)
{
    return data->address + record->offset + (1 + (uint64_t)cell) * CELL;
}

/* The cells of a record that has `fixed` of them, then one that says how many more follow. */
static uint64_t with_length(const struct method_data *data, const struct record *record,
                            uint32_t fixed)
{
    return (uint64_t)fixed + 1 + (uint32_t)record_cell(data, record, fixed);
}

static uint64_t cell_count(const struct method_data *data, const struct format *format,
                           const struct record *record)
{
    uint32_t types = data->first_row + 2 * data->rows;
    uint32_t virtual_call = types + 2 * format->method_rows;
    switch (record->tag) {
    case TAG_BIT:
        return 0;
    case TAG_COUNTER:
    case TAG_SPECULATIVE_TRAP:
        return 1;
    case TAG_JUMP:
        return 2;
    case TAG_BRANCH:
        return 3;
    case TAG_RECEIVER_TYPE:
        return types;
    case TAG_VIRTUAL_CALL:
        return virtual_call;
    case TAG_RET:
        return 1 + 3 * (uint64_t)format->ret_rows;
    case TAG_MULTI_BRANCH:
        return with_length(data, record, 0);
    case TAG_CALL_TYPE:
        return with_length(data, record, 1);
    case TAG_VIRTUAL_CALL_TYPE:
        return with_length(data, record, virtual_call);
    case TAG_ARRAY_STORE:
        return format->has_values ? types + 1 : MAX_SIZE;
    case TAG_ARRAY_LOAD:
        return format->has_values ? 2 : MAX_SIZE;
    case TAG_COMPARISON:
        return format->has_values ? 5 : MAX_SIZE;
    default:
        return MAX_SIZE;
    }
}

/* False unless a whole record lies between `offset` and `end`, for a bci of this method. */
static bool read_record(const struct method_data *data, const struct format *format,
                        uint32_t offset, uint32_t end, struct record *record)
{
    struct {
        uint8_t tag, flags;
        uint16_t bci;
        uint32_t traps;
    } header;
    if (offset + CELL > end)
        return false;
    memcpy(&header, data->bytes + offset, CELL);

    /* The state's top bit says "recompiled", and all the others together "several reasons". */
    uint32_t state = format->wide_traps ? header.traps : header.flags >> 4U;
    uint32_t several = format->wide_traps ? INT32_MAX : 7;
    *record = (struct record){
        .tag = header.tag,
        .bci = header.bci,
        .null_seen = header.flags & 1,
        .trap_reason = (state & several) == several ? UINT32_MAX : state & several,
        .recompiled = state > several,
        .offset = offset,
    };
    uint64_t cells = cell_count(data, format, record);
    record->cells = (uint32_t)cells;
    return offset + (1 + cells) * CELL <= end && record->bci < data->code_size;
}

static bool suits(enum record_tag tag, uint8_t bytecode)
{
    static const struct {
        uint8_t first, last;
        enum record_tag tag, or_tag;
    } expected[] = {
        {BC_AASTORE, BC_AASTORE, TAG_RECEIVER_TYPE, TAG_BIT},
        {BC_CHECKCAST, BC_INSTANCEOF, TAG_RECEIVER_TYPE, TAG_BIT},
        {BC_IFEQ, BC_IF_ACMPNE, TAG_BRANCH, TAG_BRANCH},
        {BC_IFNULL, BC_IFNONNULL, TAG_BRANCH, TAG_BRANCH},
        {BC_GOTO, BC_JSR, TAG_JUMP, TAG_JUMP},
        {BC_GOTO_W, BC_JSR_W, TAG_JUMP, TAG_JUMP},
        {BC_RET, BC_RET, TAG_RET, TAG_RET},
        {BC_WIDE, BC_WIDE, TAG_RET, TAG_RET},
        {BC_TABLESWITCH, BC_LOOKUPSWITCH, TAG_MULTI_BRANCH, TAG_MULTI_BRANCH},
        {BC_INVOKEVIRTUAL, BC_INVOKEVIRTUAL, TAG_VIRTUAL_CALL, TAG_VIRTUAL_CALL_TYPE},
        {BC_INVOKEINTERFACE, BC_INVOKEINTERFACE, TAG_VIRTUAL_CALL, TAG_VIRTUAL_CALL_TYPE},
        {BC_INVOKESPECIAL, BC_INVOKESTATIC, TAG_COUNTER, TAG_CALL_TYPE},
        {BC_INVOKEDYNAMIC, BC_INVOKEDYNAMIC, TAG_COUNTER, TAG_CALL_TYPE},
        {BC_AASTORE, BC_AASTORE, TAG_ARRAY_STORE, TAG_ARRAY_STORE},
        {BC_AALOAD, BC_AALOAD, TAG_ARRAY_LOAD, TAG_ARRAY_LOAD},
        {BC_IF_ACMPEQ, BC_IF_ACMPNE, TAG_COMPARISON, TAG_COMPARISON},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(expected); i++)
        if (bytecode >= expected[i].first && bytecode <= expected[i].last &&
            (tag == expected[i].tag || tag == expected[i].or_tag))
            return true;
    return bytecode >= BC_BREAKPOINT;
}

/* The walk must follow the bytecodes, and end exactly where the VM says that the records do. */
static bool walk_records(struct method_data *data, const struct format *format)
{
    struct record record;
    int last_bci = -1;
    for (uint32_t at = format->start; at != format->end; at += (1 + record.cells) * CELL) {
        if (!read_record(data, format, at, format->end, &record) || record.bci <= last_bci ||
            !suits(record.tag, data->code[record.bci]))
            return false;
        last_bci = record.bci;
        g_array_append_val(data->records, record);
    }
    return true;
}

static void walk_spare_records(struct method_data *data, const struct format *format)
{
    struct record record;
    for (uint32_t at = format->end; read_record(data, format, at, data->size, &record) &&
                                    (record.tag == TAG_BIT || record.tag == TAG_SPECULATIVE_TRAP);
         at += (1 + record.cells) * CELL)
        g_array_append_val(data->records, record);
}

static bool has_flag(const struct hotspot *vm, const char *name)
{
    return g_hash_table_contains(vm->flags, name);
}

bool has_value_objects(const struct hotspot *vm)
{
    return has_flag(vm, "UseArrayLoadStoreProfile") && has_flag(vm, "UseACmpProfile");
}

static uint32_t width_flag(const struct hotspot *vm, struct memory *memory, const char *name,
                           int64_t otherwise, uint32_t limit)
{
    /* These are intx or int, by release; the low half serves for both. */
    uint32_t width = (uint32_t)hotspot_flag(vm, memory, name, 4, otherwise);
    return MIN(width, limit);
}

static bool copy_bytecodes(const struct hotspot *vm, struct memory *memory, taddr method,
                           struct method_data *data)
{
    taddr start;
    if (line_layout_resolve(&data->lines, vm->tables, NULL) &&
        method_bytecodes(&data->lines, memory, method, &start, &data->code_size) && data->code_size)
        data->code = memory_copy(memory, start, data->code_size);
    return data->code;
}

static bool copy_records(const struct hotspot *vm, struct memory *memory, struct method_data *data,
                         struct format *format)
{
    struct field start = tables_field(vm->tables, "MethodData::_data[0]");
    int64_t size = field_int(memory, data->address, tables_field(vm->tables, "MethodData::_size"));
    int64_t used =
        field_int(memory, data->address, tables_field(vm->tables, "MethodData::_data_size"));
    if (!start.exists || start.offset > MAX_SIZE || size <= 0 || size > MAX_SIZE || used < 0 ||
        used > size - (int64_t)start.offset)
        return false;
    format->start = (uint32_t)start.offset;
    format->end = format->start + (uint32_t)used;
    data->size = (uint32_t)size;
    data->bytes = memory_copy(memory, data->address, data->size);
    return data->bytes;
}

bool method_data_read(const struct hotspot *vm, struct memory *memory, taddr method, taddr address,
                      struct method_data *data)
{
    /* The release that brought this flag changed what a type check counts, and dropped a cell that
     * builds with JVMCI had before the rows. A build without C2 has no profiles at all. */
    bool counts_failures = !has_flag(vm, "TypeProfileSubTypeCheckCommonThreshold");
    *data = (struct method_data){
        .address = address,
        .records = g_array_new(FALSE, FALSE, sizeof(struct record)),
        .rows = width_flag(vm, memory, "TypeProfileWidth", 2, MAX_ROWS),
        .first_row = counts_failures && has_flag(vm, "EnableJVMCI") ? 2 : 1,
        .counts_failures = counts_failures,
    };
    struct format format = {
        .method_rows = width_flag(vm, memory, "MethodProfileWidth", 0, MAX_ROWS),
        .ret_rows = width_flag(vm, memory, "BciProfileWidth", 2, MAX_RET_ROWS),
        .wide_traps = tables_field(vm->tables, "DataLayout::_header._struct._traps").exists,
        .has_values = has_value_objects(vm),
    };
    if (field_pointer(memory, address, tables_field(vm->tables, "MethodData::_method")) != method ||
        !copy_bytecodes(vm, memory, method, data) || !copy_records(vm, memory, data, &format) ||
        !walk_records(data, &format))
        return false;
    walk_spare_records(data, &format);
    return true;
}

void method_data_clear(struct method_data *data)
{
    g_clear_pointer(&data->bytes, g_free);
    g_clear_pointer(&data->code, g_free);
    g_clear_pointer(&data->records, g_array_unref);
}
