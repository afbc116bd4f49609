// SPDX-License-Identifier: MIT
/* The sources are those of the VM's own jdk.JVMInformation and jdk.GCTLABConfiguration events. */
#include "runtime/facts.h"

#include "runtime/hotspot/vm/perfdata.h"

enum {
    MAX_OPTIONS = 1024,
    MAX_TEXT = 1024
};

static taddr static_pointer(const struct hotspot *vm, struct memory *memory, const char *name)
{
    return field_pointer(memory, 0, tables_field(vm->tables, name));
}

static char *options_text(const struct hotspot *vm, struct memory *memory, const char *array_name,
                          const char *count_name)
{
    taddr array = static_pointer(vm, memory, array_name);
    int64_t count = field_int(memory, 0, tables_field(vm->tables, count_name));
    g_autoptr(GPtrArray) options = g_ptr_array_new_with_free_func(g_free);
    for (int64_t i = 0; array && i < MIN(count, MAX_OPTIONS); i++, array += sizeof(taddr)) {
        char *option = memory_string(memory, memory_pointer(memory, array), MAX_TEXT);
        g_ptr_array_add(options, option ?: g_strdup(""));
    }
    return facts_redact_all(options);
}

static void read_facts(const struct runtime *runtime, struct memory *memory, struct facts *facts)
{
    const struct hotspot *vm = hotspot_of(runtime);
    taddr build = static_pointer(vm, memory, "Abstract_VM_Version::_s_internal_vm_info_string");
    facts->build = memory_string(memory, build, MAX_TEXT);
    const char *name_end = facts->build ? strstr(facts->build, " (") : NULL;
    if (name_end)
        facts->name = g_strndup(facts->build, (size_t)(name_end - facts->build));

    facts->options =
        options_text(vm, memory, "Arguments::_jvm_args_array", "Arguments::_num_jvm_args");
    facts->file_options =
        options_text(vm, memory, "Arguments::_jvm_flags_array", "Arguments::_num_jvm_flags");

    g_autoptr(GHashTable) counters = perfdata_index(vm, memory);
    uint64_t ready = memory_u64(memory, perfdata_find(counters, "sun.rt.vmInitDoneTime"));
    if (ready > 0 && ready < INT64_MAX / MILLISECOND)
        facts->started = (nanos)ready * MILLISECOND;

    facts->uses_tlabs = hotspot_flag(vm, memory, "UseTLAB", 1, false);
    facts->min_tlab_size = (uint64_t)hotspot_flag(vm, memory, "MinTLABSize", 8, 0);
    facts->tlab_refill_waste_limit =
        (uint32_t)hotspot_flag(vm, memory, "TLABRefillWasteFraction", 4, 0);
}

const struct facts_ops hotspot_facts_ops = {.read = read_facts};
