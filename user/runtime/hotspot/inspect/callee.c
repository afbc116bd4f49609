// SPDX-License-Identifier: MIT
/* The method that a call names. The VM has replaced the call's index into the constant pool with
 * one into that pool's cache, whose entry leads back. */
#include "runtime/hotspot/inspect/inspect.h"

#include "runtime/hotspot/vm/metadata.h"

enum {
    CONSTANT_METHOD = 10,
    CONSTANT_INTERFACE_METHOD = 11,
    CONSTANT_NAME_AND_TYPE = 12,
};

struct callee_layout callee_layout_of(const struct hotspot *vm)
{
    const struct tables *tables = vm->tables;
    return (struct callee_layout){
        .tags = tables_field(tables, "ConstantPool::_tags"),
        .cache = tables_field(tables, "ConstantPool::_cache"),
        .entries = tables_field(tables, "ConstantPoolCache::_resolved_method_entries"),
        .pool_index = tables_field(
            tables, "ResolvedMethodEntry::_cpool_index|ConstantPoolCacheEntry::_indices"),
        .first_tag = tables_field(tables, "Array<u1>::_data").offset,
        .first_entry = tables_field(tables, "Array<ResolvedMethodEntry>::_data").offset
                           ?: tables_type_size(tables, "ConstantPoolCache"),
        .entry_size = tables_type_size(tables, "ResolvedMethodEntry|ConstantPoolCacheEntry"),
    };
}

char *callee_name(const struct hotspot *vm, const struct callee_layout *layout,
                  struct memory *memory, taddr method, uint16_t cache_index)
{
    taddr pool = method_pool(vm, memory, method);
    taddr entries = field_pointer(memory, pool, layout->cache);
    if (layout->entries.exists)
        entries = field_pointer(memory, entries, layout->entries);
    taddr entry = entries + layout->first_entry + cache_index * layout->entry_size;
    uint16_t reference = (uint16_t)field_int(memory, entry, layout->pool_index);

    /* Each slot holds two indexes: the class and the name-and-type, or the name and the type. */
    taddr tags = field_pointer(memory, pool, layout->tags) + layout->first_tag;
    taddr slots = pool + vm->layout.pool_size;
    uint8_t tag = memory_u8(memory, tags + reference);
    uint32_t name_and_type = memory_u32(memory, slots + reference * sizeof(taddr)) >> 16U;
    if ((tag != CONSTANT_METHOD && tag != CONSTANT_INTERFACE_METHOD) ||
        memory_u8(memory, tags + name_and_type) != CONSTANT_NAME_AND_TYPE)
        return NULL;
    uint16_t name = (uint16_t)memory_u32(memory, slots + name_and_type * sizeof(taddr));
    return pool_text(vm, memory, pool, name);
}
