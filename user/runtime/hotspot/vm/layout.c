// SPDX-License-Identifier: MIT
#include "runtime/hotspot/vm/layout.h"

static const struct wanted_field wanted[] = {
    UNLESS(layout, heap, "CodeCache::_heap", "CodeCache::_heaps"),
    UNLESS(layout, heaps, "CodeCache::_heaps", "CodeCache::_heap"),
    REQUIRED(layout, array_length, "GrowableArrayBase::_len|GenericGrowableArray::_len"),
    REQUIRED(layout, array_data, "GrowableArray<int>::_data"),
    REQUIRED(layout, heap_memory, "CodeHeap::_memory"),
    REQUIRED(layout, heap_segment_map, "CodeHeap::_segmap"),
    REQUIRED(layout, heap_segment_shift, "CodeHeap::_log2_segment_size"),
    REQUIRED(layout, space_low, "VirtualSpace::_low"),
    REQUIRED(layout, space_high, "VirtualSpace::_high"),
    REQUIRED(layout, space_limit, "VirtualSpace::_high_boundary"),
    REQUIRED(layout, block_length, "HeapBlock::Header::_length"),
    REQUIRED(layout, block_used, "HeapBlock::Header::_used"),
    REQUIRED(layout, blob_name, "CodeBlob::_name"),
    REQUIRED(layout, blob_size, "CodeBlob::_size"),
    UNLESS(layout, blob_kind, "CodeBlob::_kind", "CodeBlob::_name"),
    REQUIRED(layout, blob_frame_size, "CodeBlob::_frame_size"),
    REQUIRED(layout, blob_frame_complete, "CodeBlob::_frame_complete_offset"),
    UNLESS(layout, blob_code_begin, "CodeBlob::_code_begin", "CodeBlob::_code_offset"),
    UNLESS(layout, blob_code_offset, "CodeBlob::_code_offset", "CodeBlob::_code_begin"),
    UNLESS(layout, blob_code_end, "CodeBlob::_code_end", "CodeBlob::_data_offset"),
    REQUIRED(layout, blob_data_offset, "CodeBlob::_data_offset"),
    REQUIRED(layout, nmethod_method, "nmethod::_method|CompiledMethod::_method"),
    REQUIRED(layout, nmethod_id, "nmethod::_compile_id"),
    REQUIRED(layout, nmethod_tier, "nmethod::_comp_level"),
    REQUIRED(layout, nmethod_state, "nmethod::_state"),
    REQUIRED(layout, nmethod_entry_bci, "nmethod::_entry_bci"),
    REQUIRED(layout, nmethod_osr_link, "nmethod::_osr_link"),
    REQUIRED(layout, klass_osr_bodies, "InstanceKlass::_osr_nmethods_head"),
    REQUIRED(layout, method_const, "Method::_constMethod"),
    REQUIRED(layout, method_code, "Method::_code"),
    REQUIRED(layout, method_data, "Method::_method_data"),
    REQUIRED(layout, method_counters, "Method::_method_counters"),
    REQUIRED(layout, const_pool, "ConstMethod::_constants"),
    REQUIRED(layout, const_name, "ConstMethod::_name_index"),
    REQUIRED(layout, const_signature, "ConstMethod::_signature_index"),
    REQUIRED(layout, pool_holder, "ConstantPool::_pool_holder"),
    REQUIRED(layout, pool_length, "ConstantPool::_length"),
    REQUIRED(layout, klass_name, "Klass::_name"),
    REQUIRED(layout, symbol_length, "Symbol::_length"),
    REQUIRED(layout, symbol_body, "Symbol::_body"),
    REQUIRED(layout, flags, "JVMFlag::flags|Flag::flags"),
    REQUIRED(layout, flag_count, "JVMFlag::numFlags|Flag::numFlags"),
    REQUIRED(layout, flag_name, "JVMFlag::_name|Flag::_name"),
    REQUIRED(layout, flag_address, "JVMFlag::_addr|Flag::_addr"),
    REQUIRED(layout, flag_type, "JVMFlag::_type|Flag::_type"),
    REQUIRED(layout, release, "Abstract_VM_Version::_s_vm_release"),
    REQUIRED(layout, command, "Arguments::_java_command"),
    REQUIRED(layout, thread_count, "Threads::_number_of_threads"),
};

static const struct wanted_name wanted_names[] = {
    {.name = "HeapBlock"},
    {.name = "ConstantPool"},
    {.name = "JVMFlag|Flag"},
    {"CodeBlobKind::Nmethod", .with = "CodeBlob::_kind"},

    /* These mark the releases that changed a format, as do the names beside them. */
    {"CompiledMethod", .with = "CompiledMethod::_method"},
    {"InstanceStackChunkKlass", .with = "JavaThread::_vthread"},
    {"nmethod::_stack_traversal_mark", .unless = "InstanceStackChunkKlass"},
    {0},
};

/*
 * The states of an nmethod are not exported. 0 is "in use", and -1 "not installed" after JDK 8.
 * "Not entrant" is the last that is alive: 2 while there is a "not used" before it, which lived
 * as long as CompiledMethod did, and 1 otherwise. Zombie and unloaded follow it where they exist.
 */
static int64_t not_entrant_state(const struct tables *tables)
{
    return tables_type_size(tables, "CompiledMethod") ? 2 : 1;
}

bool layout_resolve(struct layout *layout, const struct tables *tables, GError **error)
{
    if (!tables_resolve(tables, wanted, G_N_ELEMENTS(wanted), layout, error) ||
        !tables_require(tables, wanted_names, error))
        return false;

    /* The tables give no size for these types. */
    layout->nmethod_state.size = 1;
    layout->nmethod_state.is_signed = true;
    layout->blob_kind.size = 1;
    layout->nmethod_tier = field_low(layout->nmethod_tier, 1); /* an int in older releases */

    layout->block_header_size = tables_type_size(tables, "HeapBlock");
    layout->pool_size = tables_type_size(tables, "ConstantPool");
    layout->flag_size = tables_type_size(tables, "JVMFlag|Flag");
    layout->nmethod_kind = tables_constant(tables, "CodeBlobKind::Nmethod", 0);
    layout->not_entrant_state = not_entrant_state(tables);
    return true;
}
