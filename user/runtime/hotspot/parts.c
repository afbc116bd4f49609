// SPDX-License-Identifier: MIT
/*
 * A file that looks a name up with tables_field, tables_type_size or tables_constant has it listed
 * here, under the part that would be wrong without it. Those in a file's own list of wanted fields
 * are checked by resolving that list.
 */
#include "runtime/hotspot/parts.h"

#include "runtime/hotspot/sites/sites.h"
#include "runtime/hotspot/vm/lines.h"

#define JDK_8 "CodeCache::_heap"
#define VIRTUAL "JavaThread::_vthread"

/* Where a count is, and in which bits. JDK 8 has fixed places for both. */
static const struct wanted_name counter_names[] = {
    {"MethodData::_tenure_traps", .unless = JDK_8},
    {"MethodData::_arg_returned", .with = JDK_8},
    {"InvocationCounter::count_shift", .unless = JDK_8},
    {0},
};

static const struct wanted_name profile_names[] = {
    {.name = "MethodData::_data[0]"},
    {.name = "MethodData::_size"},
    {.name = "MethodData::_data_size"},
    {"DataLayout::_header._struct._traps",
     .with = "MethodData::_compiler_counters._nof_decompiles"},
    {.name =
         "MethodData::_compiler_counters._trap_hist._array[0]|MethodData::_trap_hist._array[0]"},
    {.name = "MethodData::_compiler_counters._nof_overflow_traps|MethodData::_nof_overflow_traps"},
    {"Deoptimization::Reason_tenured", .unless = JDK_8},
    {"Deoptimization::Reason_LIMIT", .with = JDK_8},
    {.name = "ConstantPool::_tags"},
    {.name = "ConstantPool::_cache"},
    {.name = "Array<u1>::_data"},
    {.name = "ResolvedMethodEntry|ConstantPoolCacheEntry"},
    {.name = "ResolvedMethodEntry::_cpool_index|ConstantPoolCacheEntry::_indices"},
    {"ConstantPoolCache::_resolved_method_entries", .with = "ResolvedMethodEntry"},
    {"Array<ResolvedMethodEntry>::_data", .with = "ResolvedMethodEntry"},
    {"ConstantPoolCache", .unless = "ResolvedMethodEntry"},
    {0},
};

/* The marks that bar a method from a compiler left the access flags in JDK 21. */
static const struct wanted_name limit_names[] = {
    {.name = "MethodData"}, /* this and the next are for unlisted_add */
    {"Deoptimization::Reason_LIMIT", .unless = "MethodData::_data[0]"},
    {.name = "Method::_access_flags"},
    {.name = "MethodData::_compiler_counters._nof_overflow_recompiles|MethodData::_nof_overflow_"
             "recompiles"},
    {.name = "Klass::_access_flags|InstanceKlass::_access_flags"},
    {"JVM_ACC_NOT_C2_OSR_COMPILABLE", .unless = "ConstMethod::_flags._flags"},
    {"JVM_ACC_QUEUED", .with = "JVM_ACC_NOT_C2_OSR_COMPILABLE"},
    {"Method::_intrinsic_id", .unless = "JVM_ACC_NOT_C2_OSR_COMPILABLE"},
    {0},
};

static const struct wanted_name perfdata_names[] = {
    {.name = "PerfMemory::_prologue"},
    {.name = "PerfMemory::_top"},
    {.name = "PerfDataPrologue::entry_offset"},
    {.name = "PerfDataEntry::entry_length"},
    {.name = "PerfDataEntry::name_offset"},
    {.name = "PerfDataEntry::vector_length"},
    {.name = "PerfDataEntry::data_type"},
    {.name = "PerfDataEntry::data_offset"},
    {0},
};

static const struct wanted_name detail_names[] = {
    {.name = "NamedThread::_name"},
    {.name = "Abstract_VM_Version::_s_internal_vm_info_string"},
    {.name = "Arguments::_jvm_args_array"},
    {.name = "Arguments::_num_jvm_args"},
    {.name = "Arguments::_jvm_flags_array"},
    {.name = "Arguments::_num_jvm_flags"},
    {0},
};

static const struct wanted_name heap_names[] = {
    {.name = "Universe::_collectedHeap"},
    {.name = "CollectedHeap::_reserved"},
    {.name = "Klass::_layout_helper"},
    {"ParallelScavengeHeap::_young_gen", .with = JDK_8},
    {"PSYoungGen::_eden_space", .with = JDK_8},
    {"MutableSpace::_top", .with = JDK_8},
    {"GenCollectedHeap::_gch", .with = JDK_8},
    {"GenCollectedHeap::_gens", .with = JDK_8},
    {"DefNewGeneration::_eden_space", .with = JDK_8},
    {"ContiguousSpace::_top", .with = JDK_8},
    {0},
};

/* To tell the classes that are never unloaded, which matters only to virtual threads. */
static const struct wanted_name repair_names[] = {
    {"ClassLoaderData", .with = VIRTUAL},
    {"ClassLoaderData::_class_loader", .with = VIRTUAL},
    {"ClassLoaderData::_has_class_mirror_holder", .with = VIRTUAL},
    {"ClassLoaderData::_next", .with = VIRTUAL},
    {"ClassLoaderDataGraph::_head", .with = VIRTUAL},
    {"JvmtiExport::_can_walk_any_space", .with = VIRTUAL},
    {0},
};

static bool check_sites(struct hotspot *vm, GError **error)
{
    GError **unknown = &vm->sites->unknown;
    return (!*unknown && tables_require(vm->tables, counter_names, unknown)) ||
           fail(error, "%s", (*unknown)->message);
}

static bool check_counts(struct hotspot *vm, GError **error)
{
    struct line_layout lines;
    return inspect_check(vm->tables, error) && tables_require(vm->tables, counter_names, error) &&
           tables_require(vm->tables, profile_names, error) &&
           line_layout_resolve(&lines, vm->tables, error);
}

static bool check_limits(struct hotspot *vm, GError **error)
{
    struct line_layout lines;
    return tables_require(vm->tables, limit_names, error) &&
           line_layout_resolve(&lines, vm->tables, error);
}

static bool check_calls(struct hotspot *vm, GError **error)
{
    vm->trace = trace_layout_new(vm->tables, error);
    return vm->trace && inspect_check(vm->tables, error) && check_limits(vm, error);
}

static bool check_totals(struct hotspot *vm, GError **error)
{
    return tables_require(vm->tables, perfdata_names, error);
}

static bool check_compilers(struct hotspot *vm, GError **error)
{
    return threads_check_tasks(vm->tables, error) && census_check(vm->tables, error) &&
           check_limits(vm, error);
}

static bool check_details(struct hotspot *vm, GError **error)
{
    return objects_check(vm->tables, error) && tables_require(vm->tables, detail_names, error);
}

static bool check_waits(struct hotspot *vm, GError **error)
{
    return waits_check(vm->tables, error);
}

static bool check_heap(struct hotspot *vm, GError **error)
{
    return allocation_check(vm->tables, error) && tables_require(vm->tables, heap_names, error);
}

static bool check_repairs(struct hotspot *vm, GError **error)
{
    return repairs_check(vm, error) && tables_require(vm->tables, repair_names, error);
}

void parts_check(struct hotspot *vm)
{
    static bool (*const checks[PART_COUNT])(struct hotspot *, GError **) = {
        [PART_SITES] = check_sites,         [PART_COUNTS] = check_counts,
        [PART_CALLS] = check_calls,         [PART_TOTALS] = check_totals,
        [PART_COMPILERS] = check_compilers, [PART_DETAILS] = check_details,
        [PART_WAITS] = check_waits,         [PART_HEAP] = check_heap,
        [PART_REPAIRS] = check_repairs,
    };
    for (enum runtime_part part = 0; part < PART_COUNT; part++) {
        g_autoptr(GError) missing = NULL;
        if (!checks[part](vm, &missing))
            vm->runtime.lacks[part] = g_strdup(missing->message);
    }
}
