// SPDX-License-Identifier: MIT
#include "runtime/hotspot/sites/marks.h"

enum {
    MAX_TABLE_SIZE = 16 << 20
};

/* relocInfo::relocType. These have kept their numbers since JDK 8. */
enum relocation_type {
    RELOCATION_NONE = 0,
    RELOCATION_OOP = 1,
    RELOCATION_VIRTUAL_CALL = 2,
    RELOCATION_OPT_VIRTUAL_CALL = 3,
    RELOCATION_STATIC_CALL = 4,
    RELOCATION_METADATA = 12,
    RELOCATION_PREFIX = 15,
};

static const struct wanted_field wanted[] = {
    REQUIRED(marks_layout, header_size, "CodeBlob::_header_size"),
    UNLESS(marks_layout, content_begin, "CodeBlob::_content_begin", "CodeBlob::_content_offset"),
    UNLESS(marks_layout, content_offset, "CodeBlob::_content_offset", "CodeBlob::_content_begin"),
    UNLESS(marks_layout, data_end, "CodeBlob::_data_end", "CodeBlob::_relocation_size"),
    UNLESS(marks_layout, relocation_size, "CodeBlob::_relocation_size", "CodeBlob::_data_end"),
    UNLESS(marks_layout, mutable_data, "CodeBlob::_mutable_data", "nmethod::_metadata_offset"),
    WITH(marks_layout, mutable_data_size, "CodeBlob::_mutable_data_size",
         "CodeBlob::_mutable_data"),
    UNLESS(marks_layout, immutable_data, "nmethod::_immutable_data",
           "nmethod::_nmethod_end_offset"),
    UNLESS(marks_layout, entry_point, "nmethod::_verified_entry_point",
           "nmethod::_verified_entry_offset"),
    UNLESS(marks_layout, entry_offset, "nmethod::_verified_entry_offset",
           "nmethod::_verified_entry_point"),
    REQUIRED(marks_layout, osr_entry_point, "nmethod::_osr_entry_point"),
    REQUIRED(marks_layout, handlers, "nmethod::_handler_table_offset"),
    REQUIRED(marks_layout, null_checks, "nmethod::_nul_chk_table_offset"),
    UNLESS(marks_layout, end, "nmethod::_nmethod_end_offset", "nmethod::_immutable_data"),
    REQUIRED(marks_layout, pcs, "nmethod::_scopes_pcs_offset"),
    REQUIRED(marks_layout, blob_size, "CodeBlob::_size"),
    REQUIRED(marks_layout, data_offset, "CodeBlob::_data_offset"),
    UNLESS(marks_layout, metadata, "nmethod::_metadata_offset", "CodeBlob::_mutable_data"),
    UNLESS(marks_layout, scopes_begin, "CompiledMethod::_scopes_data_begin",
           "nmethod::_scopes_data_offset"),
    UNLESS(marks_layout, scopes_offset, "nmethod::_scopes_data_offset",
           "CompiledMethod::_scopes_data_begin"),
};

/* marks_guess_form goes by which of the two there is. */
static const struct wanted_name wanted_names[] = {
    {.name = "ConstMethod::_flags|ConstMethod::_flags._flags"},
    {0},
};

bool marks_layout_resolve(struct marks_layout *layout, const struct tables *tables, GError **error)
{
    if (!tables_resolve(tables, wanted, G_N_ELEMENTS(wanted), layout, error))
        return false;
    /* The type grew with continuations (19). */
    layout->relocation.type_bits = tables_type_size(tables, "InstanceStackChunkKlass") ? 5 : 4;
    marks_guess_form(tables, &layout->relocation);
    return tables_require(tables, wanted_names, error);
}

struct range {
    taddr start, end;
};

static GArray *read_table(struct memory *memory, struct range range, guint element_size)
{
    uint64_t size = range.end - range.start;
    if (size > MAX_TABLE_SIZE || size % element_size)
        return NULL;
    g_autoptr(GArray) table = g_array_new(FALSE, FALSE, element_size);
    g_array_set_size(table, (guint)(size / element_size));
    return !size || memory_read(memory, range.start, table->data, size) ? g_steal_pointer(&table)
                                                                        : NULL;
}

static taddr at_offset(struct memory *memory, const struct body *body, taddr base,
                       struct field offset)
{
    return base + (uint64_t)field_int(memory, body->address, offset);
}

taddr marks_content_start(const struct marks_layout *layout, struct memory *memory,
                          const struct body *body)
{
    return layout->content_begin.exists
               ? field_pointer(memory, body->address, layout->content_begin)
               : at_offset(memory, body, body->address, layout->content_offset);
}

static struct range relocations_of(const struct marks_layout *layout, struct memory *memory,
                                   const struct body *body)
{
    taddr start = layout->mutable_data.exists
                      ? field_pointer(memory, body->address, layout->mutable_data)
                      : at_offset(memory, body, body->address, layout->header_size);
    if (layout->relocation_size.exists)
        return (struct range){start, at_offset(memory, body, start, layout->relocation_size)};

    /* JDK 9 to 22 keep both ends just after _data_end, and export neither. */
    taddr ends = body->address + layout->data_end.offset + sizeof(taddr);
    taddr end = memory_pointer(memory, ends + sizeof(taddr));
    bool plausible = memory_pointer(memory, ends) == start && end <= body->code;
    return (struct range){start, plausible ? end : 0};
}

static void add_mark(GArray *marks, uint64_t offset, enum mark_kind kind)
{
    struct mark mark = {(uint32_t)offset, kind};
    g_array_append_val(marks, mark);
}

static enum mark_kind mark_for(unsigned type)
{
    switch (type) {
    case RELOCATION_OOP:
    case RELOCATION_METADATA:
        return MARK_CONSTANT;
    case RELOCATION_VIRTUAL_CALL:
    case RELOCATION_OPT_VIRTUAL_CALL:
    case RELOCATION_STATIC_CALL:
        return MARK_JAVA_CALL;
    default:
        return MARK_RELOCATED;
    }
}

/* Each record is 16 bits: a type, a format, and the distance from the record before. A prefix
 * holds data for the next record instead, in itself or in as many more words as it says. */
static bool add_relocations(const struct marks_layout *layout, struct memory *memory,
                            const struct body *body, GArray *marks)
{
    g_autoptr(GArray) table =
        read_table(memory, relocations_of(layout, memory, body), sizeof(uint16_t));
    struct relocation_form form = layout->relocation;
    unsigned rest_bits = 16 - form.type_bits;
    unsigned has_words = 1U << (rest_bits - 1);
    taddr at = marks_content_start(layout, memory, body);
    for (guint i = 0; table && i < table->len; i++) {
        unsigned record = g_array_index(table, uint16_t, i);
        unsigned type = record >> rest_bits;
        if (type == RELOCATION_PREFIX) {
            i += record & has_words ? record & (has_words - 1) : 0;
            continue;
        }
        at += (taddr)(record & ((1U << (rest_bits - form.format_bits)) - 1)) * form.unit;
        if (type != RELOCATION_NONE && at >= body->code)
            add_mark(marks, at - body->code, mark_for(type));
    }
    return table && at <= body->code + body->code_size;
}

/* For each call that may throw: a header with the number of its handlers, then those. */
static bool add_handlers(struct memory *memory, struct range range, GArray *marks)
{
    struct handler {
        uint32_t count_or_bci, offset, scope_depth;
    };
    range.end -= (range.end - range.start) % sizeof(struct handler); /* padding */
    g_autoptr(GArray) table = read_table(memory, range, sizeof(struct handler));
    uint32_t left = 0;
    for (guint i = 0; table && i < table->len; i++) {
        struct handler row = g_array_index(table, struct handler, i);
        if (left > 0)
            add_mark(marks, row.offset, MARK_ENTRY);
        left = left > 0 ? left - 1 : row.count_or_bci;
    }
    return table && left == 0;
}

/* A count, then pairs of an instruction that may fault and where to go on if it does. */
static bool add_null_checks(struct memory *memory, struct range range, GArray *marks)
{
    g_autoptr(GArray) table = read_table(memory, range, sizeof(uint32_t));
    if (!table || table->len == 0)
        return table;
    uint32_t count = g_array_index(table, uint32_t, 0);
    if (count > (table->len - 1) / 2)
        return false;
    for (uint32_t i = 0; i < count; i++) {
        add_mark(marks, g_array_index(table, uint32_t, 1 + 2 * i), MARK_MAY_FAULT);
        add_mark(marks, g_array_index(table, uint32_t, 2 + 2 * i), MARK_ENTRY);
    }
    return true;
}

static bool add_exception_tables(const struct marks_layout *layout, struct memory *memory,
                                 const struct body *body, GArray *marks)
{
    bool apart = layout->immutable_data.exists;
    taddr base =
        apart ? field_pointer(memory, body->address, layout->immutable_data) : body->address;
    taddr handlers = at_offset(memory, body, base, layout->handlers);
    taddr checks = at_offset(memory, body, base, layout->null_checks);
    taddr end = at_offset(memory, body, base, apart ? layout->pcs : layout->end);
    return add_handlers(memory, (struct range){handlers, apart ? end : checks}, marks) &&
           add_null_checks(memory, (struct range){checks, apart ? handlers : end}, marks);
}

static taddr entry_of(const struct marks_layout *layout, struct memory *memory,
                      const struct body *body)
{
    if (body->osr)
        return field_pointer(memory, body->address, layout->osr_entry_point);
    return layout->entry_point.exists ? field_pointer(memory, body->address, layout->entry_point)
                                      : at_offset(memory, body, body->code, layout->entry_offset);
}

bool marks_read(const struct marks_layout *layout, struct memory *memory, const struct body *body,
                GArray *marks)
{
    uint64_t entry = entry_of(layout, memory, body) - body->code;
    add_mark(marks, entry, MARK_ENTRY);
    return entry < body->code_size && add_relocations(layout, memory, body, marks) &&
           add_exception_tables(layout, memory, body, marks);
}

GArray *marks_metadata(const struct marks_layout *layout, struct memory *memory,
                       const struct body *body)
{
    struct range range;
    if (layout->mutable_data.exists) {
        struct range relocations = relocations_of(layout, memory, body);
        range.start = relocations.end;
        range.end = at_offset(memory, body, relocations.start, layout->mutable_data_size);
    } else if (layout->immutable_data.exists) {
        /* In JDK 23 and 24 it ends the blob, but for data that only JVMCI's bodies have. */
        taddr data = at_offset(memory, body, body->address, layout->data_offset);
        range.start = at_offset(memory, body, data, layout->metadata);
        range.end = at_offset(memory, body, body->address, layout->blob_size);
    } else {
        range.start = at_offset(memory, body, body->address, layout->metadata);
        range.end = layout->scopes_begin.exists
                        ? field_pointer(memory, body->address, layout->scopes_begin)
                        : at_offset(memory, body, body->address, layout->scopes_offset);
    }
    return read_table(memory, range, sizeof(taddr));
}
