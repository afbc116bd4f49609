// SPDX-License-Identifier: MIT
#include "runtime/hotspot/vm/perfdata.h"

enum {
    MAX_ENTRIES = 8192,
    MAX_NAME = 128
};

static int64_t read_field(const struct hotspot *vm, struct memory *memory, taddr object,
                          const char *name)
{
    return field_int(memory, object, tables_field(vm->tables, name));
}

static void index_entry(const struct hotspot *vm, struct memory *memory, taddr entry,
                        GHashTable *index)
{
    int64_t type = read_field(vm, memory, entry, "PerfDataEntry::data_type");
    if (type != (read_field(vm, memory, entry, "PerfDataEntry::vector_length") ? 'B' : 'J'))
        return;
    taddr value = entry + (uint32_t)read_field(vm, memory, entry, "PerfDataEntry::data_offset");
    taddr text = entry + (uint32_t)read_field(vm, memory, entry, "PerfDataEntry::name_offset");
    char *name = memory_string(memory, text, MAX_NAME);
    if (name)
        g_hash_table_insert(index, name, GSIZE_TO_POINTER(value));
}

GHashTable *perfdata_index(const struct hotspot *vm, struct memory *memory)
{
    GHashTable *index = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    if (vm->runtime.lacks[PART_TOTALS])
        return index;
    taddr prologue = (taddr)read_field(vm, memory, 0, "PerfMemory::_prologue");
    taddr top = (taddr)read_field(vm, memory, 0, "PerfMemory::_top");
    taddr entry =
        prologue + (uint32_t)read_field(vm, memory, prologue, "PerfDataPrologue::entry_offset");
    for (unsigned i = 0; prologue && entry < top && i < MAX_ENTRIES; i++) {
        int64_t length = read_field(vm, memory, entry, "PerfDataEntry::entry_length");
        if (length <= 0)
            break;
        index_entry(vm, memory, entry, index);
        entry += (uint64_t)length;
    }
    return index;
}
