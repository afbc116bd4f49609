// SPDX-License-Identifier: MIT
#include "runtime/hotspot/vm/lines.h"

#include "runtime/hotspot/vm/stream.h"

enum {
    HAS_LINE_TABLE = 1,
    LONG_ENTRY = 0xff,
    MAX_TABLE_SIZE = 7 << 16, /* the longest entry for each bytecode of the longest method */
};

static const struct wanted_field wanted[] = {
    REQUIRED(line_layout, method_const, "Method::_constMethod"),
    REQUIRED(line_layout, flags, "ConstMethod::_flags|ConstMethod::_flags._flags"),
    REQUIRED(line_layout, code_size, "ConstMethod::_code_size"),
};

bool line_layout_resolve(struct line_layout *layout, const struct tables *tables, GError **error)
{
    layout->header_size = tables_type_size(tables, "ConstMethod");
    layout->avoids_zero = stream_avoids_zero(tables);
    return tables_resolve(tables, wanted, G_N_ELEMENTS(wanted), layout, error) &&
           (layout->header_size || fail(error, "its tables lack ConstMethod"));
}

bool method_bytecodes(const struct line_layout *layout, struct memory *memory, taddr method,
                      taddr *start, uint32_t *size)
{
    taddr constant_part = field_pointer(memory, method, layout->method_const);
    *start = constant_part + layout->header_size;
    *size = (uint16_t)field_int(memory, constant_part, layout->code_size);
    return constant_part;
}

/* Entries are differences from the one before, and need not be in order. */
static bool next_entry(struct stream *stream, uint32_t *bci, uint32_t *line)
{
    uint8_t first = stream_byte(stream);
    *bci += first == LONG_ENTRY ? (uint32_t)stream_int(stream) : first >> 3;
    *line += first == LONG_ENTRY ? (uint32_t)stream_int(stream) : first & 7;
    return first && !stream->failed;
}

int32_t method_line(const struct line_layout *layout, struct memory *memory, taddr method,
                    int32_t bci)
{
    taddr code;
    uint32_t size, wanted_bci = (uint32_t)MAX(bci, 0); /* -1 stands for the method's entry */
    if (!method_bytecodes(layout, memory, method, &code, &size) || wanted_bci >= size ||
        !(field_int(memory, code - layout->header_size, layout->flags) & HAS_LINE_TABLE))
        return 0;

    struct stream stream = {memory, code + size, code + size + MAX_TABLE_SIZE, layout->avoids_zero,
                            false};
    uint32_t best_bci = 0, best_line = 0;
    for (uint32_t at = 0, line = 0; next_entry(&stream, &at, &line);) {
        if (at <= wanted_bci && at >= best_bci) {
            best_bci = at;
            best_line = line;
        }
        if (at == wanted_bci)
            break;
    }
    return best_line <= UINT16_MAX ? (int32_t)best_line : 0;
}
