// SPDX-License-Identifier: MIT
#include "runtime/facts.h"

#include "runtime/openj9/openj9.h"

enum {
    MAX_TEXT = 1024
};

static uint64_t collector_setting(const struct openj9 *vm, struct memory *memory, const char *name)
{
    uint32_t offset;
    taddr settings = memory_pointer(memory, vm->vm + vm->layout.vm.gc);
    return j9_blob_find(vm->blob, name, &offset) ? memory_u64(memory, settings + offset) : 0;
}

static void read_facts(const struct runtime *runtime, struct memory *memory, struct facts *facts)
{
    const struct openj9 *vm = openj9_of(runtime);
    taddr level = memory_pointer(memory, vm->ras + vm->layout.ras.service_level);
    facts->name = g_strdup("Eclipse OpenJ9 VM");
    facts->build = memory_string(memory, level, MAX_TEXT);

    /* The launcher passes the main class and its arguments as a property, which is redacted too. */
    g_autoptr(GPtrArray) options = openj9_options(vm, memory);
    facts->options = facts_redact_all(options);

    uint64_t started = memory_u64(memory, vm->ras + vm->layout.ras.started);
    if (started > 0 && started < INT64_MAX / MILLISECOND)
        facts->started = (nanos)started * MILLISECOND;

    /* It has no setting for the waste limit, so half its largest buffer stands for that. */
    facts->min_tlab_size = collector_setting(vm, memory, "MM_GCExtensionsBase.tlhMinimumSize");
    facts->tlab_refill_waste_limit =
        collector_setting(vm, memory, "MM_GCExtensionsBase.tlhMaximumSize") / 2;
    facts->uses_tlabs = facts->min_tlab_size > 0;
}

const struct facts_ops openj9_facts_ops = {.read = read_facts};
