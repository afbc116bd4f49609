// SPDX-License-Identifier: MIT
#include "runtime/hotspot/hotspot.h"

#include "base/text.h"
#include "runtime/hotspot/parts.h"
#include "runtime/hotspot/sites/sites.h"
#include "runtime/hotspot/vm/codecache.h"
#include "runtime/hotspot/vm/image.h"
#include "runtime/hotspot/vm/metadata.h"
#include "runtime/hotspot/vm/unlisted.h"
#include "runtime/main_name.h"
#include "runtime/opening.h"

enum {
    MAX_FLAGS = 8192,
    MAX_FLAG_NAME = 128,
    MAX_COMMAND = 4096,
    FLAG_INT = 1, /* in JVMFlag::FlagType, which is not exported */
    FLAG_UINT = 2,
};

static void hotspot_close(struct runtime *runtime)
{
    struct hotspot *vm = (struct hotspot *)runtime;
    site_layout_free(vm->sites);
    g_free(vm->trace);
    tables_free(vm->tables);
    g_hash_table_unref(vm->flags);
    g_hash_table_unref(vm->int_flags);
    g_free(vm);
}

static const char *const debugging[] = {
    "InterpreterRuntime::post_",
    "InterpreterRuntime::_breakpoint",
    "JvmtiExport::at_single_stepping_point",
    "JvmtiExport::post_exception_throw",
    NULL,
};

/* Not HeapInspection itself, which a thread dump uses to find locks. */
static const char *const inspecting[] = {
    "ParHeapInspectTask::",
    "VM_GC_HeapInspection::",
    "VM_HeapDumper::",
    NULL,
};

static const char *const locking[] = {
    "SharedRuntime::complete_monitor_",
    "SharedRuntime::monitor_",
    "ObjectMonitor::enter",
    "ObjectMonitor::exit",
    NULL,
};

static const struct runtime_ops ops = {
    .close = hotspot_close,
    .bodies = hotspot_bodies,
    .body_state = hotspot_body_state,
    .method_name = hotspot_method_name,
    .method_signature = hotspot_method_signature,
    .tiers = {{NULL, "tier 1 (quick code)", "tier 2 (with counters)",
               "tier 3 (with a full profile)", "tier 4 (optimised)"},
              TIER_C2},
    .debugging = debugging,
    .redefining = (const char *const[]){"VM_RedefineClasses::", NULL},
    .inspecting = inspecting,
    .locking = locking,
    .operations = "VM_*::doit",
    .sites = &hotspot_site_ops,
    .frames = &hotspot_frame_ops,
    .facts = &hotspot_facts_ops,
    .health = &hotspot_health_ops,
    .inspect = &hotspot_inspect_ops,
    .threads = &hotspot_thread_ops,
    .allocation = &hotspot_allocation_ops,
    .trace = &hotspot_trace_ops,
    .repair = &hotspot_repair_ops,
};

/* Older releases have a pointer to the type's name, but none of their int flags is of use here. */
static void find_flags(struct hotspot *vm, struct memory *memory)
{
    const struct layout *layout = &vm->layout;
    taddr flag = field_pointer(memory, 0, layout->flags);
    uint64_t count = (uint64_t)field_int(memory, 0, layout->flag_count);
    for (uint64_t i = 0; i < MIN(count, MAX_FLAGS); i++, flag += layout->flag_size) {
        taddr address = field_pointer(memory, flag, layout->flag_address);
        g_autofree char *name =
            memory_string(memory, field_pointer(memory, flag, layout->flag_name), MAX_FLAG_NAME);
        if (name)
            g_hash_table_insert(vm->flags, text_intern(name), GSIZE_TO_POINTER(address));
        int64_t type = field_int(memory, flag, layout->flag_type);
        if (type == FLAG_INT || type == FLAG_UINT)
            g_hash_table_add(vm->int_flags, GSIZE_TO_POINTER(address));
    }
}

static char *main_of(const struct hotspot *vm, struct memory *memory, const struct target *target)
{
    g_autofree char *command =
        memory_string(memory, field_pointer(memory, 0, vm->layout.command), MAX_COMMAND);
    return main_name(target, command);
}

/* JDK 8 alone numbers its VM apart: 25.472-b08 belongs to 1.8.0_472-b08. */
static char *version_of(const struct hotspot *vm, struct memory *memory)
{
    g_autofree char *release =
        memory_string(memory, field_pointer(memory, 0, vm->layout.release), 128);
    if (release && vm->layout.heap.exists && g_str_has_prefix(release, "25."))
        return g_strconcat("1.8.0_", release + strlen("25."), NULL);
    return g_strdup(release ?: "unknown");
}

static const char known_releases[] = "HotSpot 8 to 28";

static bool read_vm(struct hotspot *vm, const struct target *target, struct memory *memory,
                    GError **error)
{
    pid_t pid = target->pid;
    struct image image;
    struct exports exports;
    if (!exports_open(&exports, image_open(&image, target, memory, vm->library), vm->library) ||
        !exports_find(&exports, memory, "gHotSpotVMStructs"))
        return unknown_layout(pid, "it exports no structure tables", known_releases, error);

    vm->tables = tables_read(&exports, memory);
    if (!vm->tables)
        return still_starting(pid, error);
    unlisted_add(vm->tables);

    g_autoptr(GError) missing = NULL;
    if (!layout_resolve(&vm->layout, vm->tables, &missing))
        return unknown_layout(pid, missing->message, known_releases, error);

    /* The first thread joins the list once the code cache and the interpreter are made. */
    if (field_int(memory, 0, vm->layout.thread_count) < 1)
        return still_starting(pid, error);
    if (!codecache_find_heaps(vm, memory))
        return unknown_layout(pid, "its code cache is not as its tables say", known_releases,
                              error);
    find_flags(vm, memory);
    vm->sites = site_layout_new(vm->tables);
    return true;
}

struct runtime *hotspot_open(struct target *target, struct memory *memory, taddr library,
                             GError **error)
{
    struct hotspot *vm = g_new0(struct hotspot, 1);
    vm->library = library;
    vm->flags = g_hash_table_new_full(g_str_hash, g_str_equal, text_release, NULL);
    vm->int_flags = g_hash_table_new(NULL, NULL);
    if (!read_vm(vm, target, memory, error)) {
        hotspot_close(&vm->runtime);
        return NULL;
    }
    vm->runtime = (struct runtime){
        .ops = &ops,
        .target = target,
        .version = version_of(vm, memory),
        .main = main_of(vm, memory, target),
    };
    parts_check(vm);
    return &vm->runtime;
}
