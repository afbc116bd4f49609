// SPDX-License-Identifier: MIT
/* Finding an OpenJ9. It exports nothing that leads to its state, so its data is searched. */
#include "runtime/openj9/openj9.h"

#include "runtime/main_name.h"
#include "runtime/opening.h"
#include "runtime/openj9/vm/bodies.h"
#include "runtime/openj9/vm/methods.h"
#include "target/exports.h"
#include "target/maps.h"

enum {
    TIER_WARM = 2,
    MAX_LIBRARY_DATA = 4 << 20,
    MAX_VM_SIZE = 64 << 10,
    MAX_CANDIDATES = 64,
    MAX_TEXT = 4096,
    /* The start of these structures is fixed, since dump readers must find the blob without it. */
    VM_SELF = 8,
    RAS_BLOB = 24,
    RAS_VM = 88,
};

static void openj9_close(struct runtime *runtime)
{
    struct openj9 *vm = (struct openj9 *)runtime;
    j9_blob_free(vm->blob);
    g_free(vm);
}

/* Compiled code leaves a null pointer to the kernel, and gets it back as a signal. */
static const char *const throwing[] = {
    "Fast_java_lang_Throwable_fillInStackTrace",
    "Java_java_lang_Throwable_fillInStackTrace",
    "walkStackForExceptionThrow",
    "internalSetCurrentException",
    "old_slow_jitThrow",
    "old_slow_jitHandleNullPointerExceptionTrap",
    "old_slow_jitHandleIntegerDivideByZeroTrap",
    "jitAMD64Handler",
    "force_sig_fault",
    NULL,
};

static const struct runtime_ops ops = {
    .close = openj9_close,
    .bodies = openj9_bodies,
    .body_state = openj9_body_state,
    .method_name = openj9_method_name,
    .method_signature = openj9_method_signature,
    .tiers = {{NULL, "tier 1 (cold)", "tier 2 (warm)", "tier 3 (hot)",
               "tier 4 (very hot or scorching)"},
              TIER_WARM},
    .throwing = throwing,
    .sites = &openj9_site_ops,
    .frames = &openj9_frame_ops,
    .facts = &openj9_facts_ops,
    .health = &openj9_health_ops,
    .threads = &openj9_thread_ops,
    .inspect = &openj9_inspect_ops,
};

/* With the anonymous memory that follows it, which holds the rest of its variables. */
static struct j9_range library_range(const GArray *maps, const char *suffix)
{
    struct j9_range range = {0};
    bool follows = false;
    for (guint i = 0; i < maps->len; i++) {
        const struct mapping *mapping = &g_array_index(maps, struct mapping, i);
        bool named = g_str_has_suffix(mapping->path, suffix);
        if (named && mapping->offset == 0)
            range.start = mapping->start;
        if (named || (follows && !*mapping->path && mapping->start == range.end))
            range.end = MIN(mapping->end, named ? UINT64_MAX : mapping->start + MAX_LIBRARY_DATA);
        follows = named;
    }
    return range;
}

static bool is_writable(const GArray *maps, taddr address)
{
    const struct mapping *mapping = address % sizeof(taddr) ? NULL : maps_find(maps, address);
    return mapping && mapping->writable;
}

static taddr find_ras(struct memory *memory, const GArray *maps, taddr vm)
{
    static const char eyecatcher[16] = "J9VMRAS\0\x55\xaa\x55\xaa\x55\xaa\x55\xaa";
    for (taddr at = vm; at < vm + MAX_VM_SIZE; at += sizeof(taddr)) {
        char start[sizeof eyecatcher];
        taddr ras = memory_pointer(memory, at);
        if (is_writable(maps, ras) && memory_read(memory, ras, start, sizeof start) &&
            memcmp(start, eyecatcher, sizeof start) == 0 &&
            memory_pointer(memory, ras + RAS_VM) == vm)
            return ras;
    }
    return 0;
}

/* One of the library's variables points to the VM, whose second word points to itself. */
static bool find_vm(struct openj9 *vm, struct memory *memory, const GArray *maps)
{
    unsigned candidates = 0;
    for (taddr at = vm->vm_library.start; at < vm->vm_library.end; at += sizeof(taddr)) {
        const struct mapping *mapping = maps_find(maps, at);
        if (!mapping)
            return false;
        if (!mapping->writable) {
            at = mapping->end - sizeof(taddr);
            continue;
        }
        vm->vm = memory_pointer(memory, at);
        if (is_writable(maps, vm->vm) && memory_pointer(memory, vm->vm + VM_SELF) == vm->vm &&
            candidates++ < MAX_CANDIDATES)
            vm->ras = find_ras(memory, maps, vm->vm);
        if (vm->ras)
            return true;
    }
    return false;
}

/* What follows `prefix` in the last option that starts with it, or NULL. */
static char *openj9_option(const struct openj9 *vm, struct memory *memory, const char *prefix)
{
    g_autoptr(GPtrArray) options = openj9_options(vm, memory);
    for (guint i = options->len; i-- > 0;) {
        if (!g_str_has_prefix(options->pdata[i], prefix))
            continue;
        return g_strdup((char *)options->pdata[i] + strlen(prefix));
    }
    return NULL;
}

/* From "JRE 21 Linux amd64-64 (build 21.0.11+9)". The class library writes the last part. */
static char *version_of(const struct openj9 *vm, struct memory *memory)
{
    taddr text = memory_pointer(memory, vm->ras + vm->layout.ras.service_level);
    g_autofree char *level = memory_string(memory, text, MAX_TEXT);
    const char *build = level ? strstr(level, "(build ") : NULL;
    if (!build)
        return NULL;
    build += strlen("(build ");
    return g_strndup(build, strcspn(build, ")"));
}

static const char known_releases[] = "OpenJ9 0.49 and 0.59";

static bool read_vm(struct openj9 *vm, struct memory *memory, const struct target *target,
                    GError **error)
{
    g_autoptr(GArray) maps = maps_read(target);
    if (!maps)
        return still_starting(target->pid, error);
    vm->vm_library = library_range(maps, OPENJ9_LIBRARY);
    vm->jit_library = library_range(maps, "/libj9jit29.so");
    /* The blob is loaded before the class library is. */
    if (!library_range(maps, "/libjclse29.so").end || !find_vm(vm, memory, maps))
        return still_starting(target->pid, error);

    vm->blob = j9_blob_read(memory, memory_pointer(memory, vm->ras + RAS_BLOB));
    if (!vm->blob)
        return unknown_layout(target->pid, "it has loaded no sound j9ddr.dat", known_releases,
                              error);
    g_autoptr(GError) missing = NULL;
    if (!j9_layout_resolve(&vm->layout, vm->blob, &missing))
        return unknown_layout(target->pid, missing->message, known_releases, error);

    vm->jit = memory_pointer(memory, vm->vm + vm->layout.vm.jit);
    vm->runtime.version = version_of(vm, memory);
    return vm->runtime.version || still_starting(target->pid, error);
}

bool openj9_is_launching(struct memory *memory, taddr library)
{
    struct exports exports;
    return exports_open(&exports, memory, library) && exports_find(&exports, memory, "pre_block");
}

struct runtime *openj9_open(struct target *target, struct memory *memory, taddr library,
                            GError **error)
{
    (void)library;
    if (!openj9_idioms) {
        (void)fail(error, "JVM %d is an OpenJ9, which jitctl supports only on x86-64", target->pid);
        return NULL;
    }
    struct openj9 *vm = g_new0(struct openj9, 1);
    if (!read_vm(vm, memory, target, error)) {
        openj9_close(&vm->runtime);
        return NULL;
    }
    vm->runtime.ops = &ops;
    vm->runtime.target = target;
    g_autofree char *command = openj9_option(vm, memory, "-Dsun.java.command=");
    vm->runtime.main = main_name(target, command);
    return &vm->runtime;
}
