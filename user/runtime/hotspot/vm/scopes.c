// SPDX-License-Identifier: MIT
#include "runtime/hotspot/vm/scopes.h"

#include "runtime/hotspot/vm/stream.h"

enum {
    MAX_TABLE_SIZE = 64 << 20
};

static const struct wanted_field wanted[] = {
    REQUIRED(scope_layout, pcs_offset, "nmethod::_scopes_pcs_offset"),
    UNLESS(scope_layout, dependencies_offset, "nmethod::_dependencies_offset",
           "nmethod::_immutable_data"),
    UNLESS(scope_layout, data_offset, "nmethod::_scopes_data_offset",
           "CompiledMethod::_scopes_data_begin"),
    UNLESS(scope_layout, data_begin, "CompiledMethod::_scopes_data_begin",
           "nmethod::_scopes_data_offset"),
    UNLESS(scope_layout, metadata_offset, "nmethod::_metadata_offset", "CodeBlob::_mutable_data"),
    UNLESS(scope_layout, immutable_data, "nmethod::_immutable_data",
           "nmethod::_dependencies_offset"),
    WITH(scope_layout, immutable_size, "nmethod::_immutable_data_size", "nmethod::_immutable_data"),
    UNLESS(scope_layout, mutable_data, "CodeBlob::_mutable_data", "nmethod::_metadata_offset"),
    WITH(scope_layout, mutable_size, "CodeBlob::_mutable_data_size", "CodeBlob::_mutable_data"),
    WITH(scope_layout, relocation_size, "CodeBlob::_relocation_size", "CodeBlob::_mutable_data"),
    REQUIRED(scope_layout, blob_size, "CodeBlob::_size"),
    REQUIRED(scope_layout, blob_data_offset, "CodeBlob::_data_offset"),
    REQUIRED(scope_layout, record_pc, "PcDesc::_pc_offset"),
    REQUIRED(scope_layout, record_scope, "PcDesc::_scope_decode_offset"),
};

bool scope_layout_resolve(struct scope_layout *layout, const struct tables *tables, GError **error)
{
    layout->record_size = tables_type_size(tables, "PcDesc");
    layout->avoids_zero = stream_avoids_zero(tables);
    return tables_resolve(tables, wanted, G_N_ELEMENTS(wanted), layout, error) &&
           (layout->record_size || fail(error, "its tables lack the size of PcDesc"));
}

static taddr offset_from(taddr base, struct memory *memory, taddr blob, struct field offset)
{
    return base + (uint64_t)field_int(memory, blob, offset);
}

/* Up to JDK 22 the blob holds the metadata, the scopes and the records, in that order. Returns the
 * end of the records. */
static taddr find_in_blob(struct scope_table *table, struct memory *memory, taddr blob)
{
    const struct scope_layout *layout = table->layout;
    table->metadata = offset_from(blob, memory, blob, layout->metadata_offset);
    table->data = layout->data_begin.exists ? field_pointer(memory, blob, layout->data_begin)
                                            : offset_from(blob, memory, blob, layout->data_offset);
    table->metadata_end = table->data;
    table->records = table->data_end = offset_from(blob, memory, blob, layout->pcs_offset);
    return offset_from(blob, memory, blob, layout->dependencies_offset);
}

/* From JDK 23 the records and scopes are outside the code cache, and from 25 the metadata too. */
static taddr find_outside(struct scope_table *table, struct memory *memory, taddr blob)
{
    const struct scope_layout *layout = table->layout;
    if (layout->mutable_data.exists) {
        taddr data = field_pointer(memory, blob, layout->mutable_data);
        table->metadata = offset_from(data, memory, blob, layout->relocation_size);
        table->metadata_end = offset_from(data, memory, blob, layout->mutable_size);
    } else {
        taddr data = offset_from(blob, memory, blob, layout->blob_data_offset);
        table->metadata = offset_from(data, memory, blob, layout->metadata_offset);
        table->metadata_end = offset_from(blob, memory, blob, layout->blob_size);
    }
    taddr base = field_pointer(memory, blob, layout->immutable_data);
    table->records = offset_from(base, memory, blob, layout->pcs_offset);
    table->data = offset_from(base, memory, blob, layout->data_offset);
    table->data_end = offset_from(base, memory, blob, layout->immutable_size);
    return table->data;
}

bool scope_table_open(struct scope_table *table, const struct scope_layout *layout,
                      struct memory *memory, const struct body *body)
{
    *table = (struct scope_table){.layout = layout, .code = body->code};
    taddr records_end = layout->immutable_data.exists ? find_outside(table, memory, body->address)
                                                      : find_in_blob(table, memory, body->address);
    if (records_end - table->records > MAX_TABLE_SIZE ||
        table->data_end - table->data > MAX_TABLE_SIZE ||
        table->metadata_end - table->metadata > MAX_TABLE_SIZE)
        return false;
    table->count = (uint32_t)((records_end - table->records) / layout->record_size);
    return true;
}

static int64_t record_field(const struct scope_table *table, struct memory *memory, uint32_t index,
                            struct field field)
{
    return field_int(memory, table->records + index * table->layout->record_size, field);
}

taddr scope_table_pc(const struct scope_table *table, struct memory *memory, uint32_t index)
{
    return table->code + (uint64_t)record_field(table, memory, index, table->layout->record_pc);
}

uint32_t scope_table_find(const struct scope_table *table, struct memory *memory, taddr pc)
{
    uint32_t low = 0, high = table->count;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (scope_table_pc(table, memory, middle) < pc)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static struct stream stream_at(const struct scope_table *table, struct memory *memory,
                               uint32_t offset)
{
    return (struct stream){memory, table->data + offset, table->data_end,
                           table->layout->avoids_zero, false};
}

size_t scope_table_read(const struct scope_table *table, struct memory *memory, uint32_t index,
                        struct scope scopes[MAX_SCOPES])
{
    if (index >= table->count)
        return 0;
    size_t count = 0;
    uint32_t offset = (uint32_t)record_field(table, memory, index, table->layout->record_scope);
    for (; offset && count < MAX_SCOPES; count++) {
        struct stream stream = stream_at(table, memory, offset);
        offset = stream_uint(&stream); /* of the caller's scope */
        taddr slot = table->metadata + (stream_uint(&stream) - UINT64_C(1)) * sizeof(taddr);
        scopes[count].bci = (int32_t)(stream_uint(&stream) - 1);
        if (stream.failed || slot < table->metadata || slot >= table->metadata_end)
            return 0;
        scopes[count].method = memory_pointer(memory, slot);
    }
    return offset ? 0 : count;
}

bool scope_table_has_locals(const struct scope_table *table, struct memory *memory, uint32_t index)
{
    uint32_t offset = (uint32_t)record_field(table, memory, index, table->layout->record_scope);
    for (size_t i = 0; offset && i < MAX_SCOPES; i++) {
        struct stream stream = stream_at(table, memory, offset);
        offset = stream_uint(&stream);
        stream_uint(&stream); /* the method */
        stream_uint(&stream); /* the bci */
        if (stream_uint(&stream))
            return true;
    }
    return false;
}
