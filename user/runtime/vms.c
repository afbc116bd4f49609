// SPDX-License-Identifier: MIT
/* The VMs that jitctl knows, and which of them a process runs. */
#include <errno.h>
#include <unistd.h>

#include "runtime/opening.h"
#include "target/maps.h"

static const struct vm {
    const char *name;
    const char *library;
    vm_opener *open;
} vms[] = {
    /* It comes first, since it has a libjvm.so too. */
    {"openj9", OPENJ9_LIBRARY, openj9_open},
    {"hotspot", "/libjvm.so", hotspot_open},
};

/* A library's file may also be mapped as plain data, so take the copy that has code after it. */
static taddr library_base(const GArray *maps, const char *suffix)
{
    taddr base = 0;
    for (guint i = 0; i < maps->len; i++) {
        const struct mapping *mapping = &g_array_index(maps, struct mapping, i);
        if (!g_str_has_suffix(mapping->path, suffix))
            continue;
        if (mapping->offset == 0)
            base = mapping->start;
        if (mapping->executable)
            return base;
    }
    return 0;
}

static const struct vm *find_vm(const GArray *maps, taddr *base)
{
    for (size_t i = 0; i < G_N_ELEMENTS(vms); i++) {
        *base = library_base(maps, vms[i].library);
        if (*base)
            return &vms[i];
    }
    return NULL;
}

const char *runtime_detect(const struct target *target)
{
    g_autoptr(GArray) maps = maps_read(target);
    taddr base;
    const struct vm *vm = maps ? find_vm(maps, &base) : NULL;
    return vm ? vm->name : NULL;
}

static bool explain_no_vm(const struct target *target, const GArray *maps, GError **error)
{
    if (library_base(maps, "/libjli.so"))
        return still_starting(target->pid, error);
    return fail(error, "process %d is not a JVM; `jitctl ps` lists those that are", target->pid);
}

static bool may_read(struct target *target, taddr address)
{
    char byte;
    return memory_read(&target->memory, address, &byte, 1) || errno != EPERM;
}

/* A program that embeds the VM gives it no main class, so it goes by its own name. */
static void name_after_program(struct runtime *runtime)
{
    char path[PATH_MAX] = "";
    if (readlinkat(runtime->target->proc, "exe", path, sizeof path - 1) <= 0)
        return;
    if (g_str_has_suffix(path, " (deleted)"))
        *strrchr(path, ' ') = '\0';
    g_free(runtime->main);
    runtime->main = g_path_get_basename(path);
}

static bool open_vm(struct target *target, struct runtime **runtime, GError **error)
{
    g_autoptr(GArray) maps = maps_read(target);
    taddr base = 0;
    const struct vm *vm = maps ? find_vm(maps, &base) : NULL;
    if (maps && !vm)
        return explain_no_vm(target, maps, error);
    if (!maps || !may_read(target, base))
        return fail(error,
                    "not permitted to read process %d; run as root, or see `jitctl check %d`",
                    target->pid, target->pid);

    g_autoptr(MemoryCache) cache = memory_cache_new(&target->memory, 64);
    if (vm->open != openj9_open && openj9_is_launching(cache, base))
        return still_starting(target->pid, error);
    *runtime = vm->open(target, cache, base, error);
    if (!*runtime)
        return false;
    (*runtime)->vm = vm->name;
    (*runtime)->misread = target->read_faults > 0;
    if (!*(*runtime)->main)
        name_after_program(*runtime);
    return true;
}

struct runtime *runtime_open(pid_t pid, GError **error)
{
    struct target *target = target_open(pid, error);
    if (!target)
        return NULL;

    struct runtime *runtime = NULL;
    g_autoptr(GError) cause = NULL;
    if (open_vm(target, &runtime, &cause))
        return runtime;
    /* A process that exits midway fails in any number of misleading ways. */
    if (target_check_alive(target, error))
        g_propagate_error(error, g_steal_pointer(&cause));
    target_close(target);
    return NULL;
}
