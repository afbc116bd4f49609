#include "runtime/runtime.h"

#include <errno.h>
#include <unistd.h>

#include "runtime/hotspot/hotspot.h"
#include "runtime/opening.h"
#include "runtime/openj9/openj9.h"
#include "target/maps.h"

static const struct vm {
    const char *name;
    const char *library;
    /* `base` is where that library starts. The runtime takes over the target if it opens. */
    struct runtime *(*open)(struct target *target, struct memory *memory, taddr base,
                            GError **error);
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

void runtime_close(struct runtime *runtime)
{
    if (!runtime)
        return;
    target_close(runtime->target);
    g_free(runtime->version);
    g_free(runtime->main);
    for (enum runtime_part part = 0; part < PART_COUNT; part++)
        g_free(runtime->lacks[part]);
    runtime->ops->close(runtime);
}

bool runtime_knows(const struct runtime *runtime, enum runtime_part part, GError **error)
{
    static const char *const subjects[PART_COUNT] = {
        [PART_SITES] = "find the counter sites",
        [PART_COUNTS] = "read the counts and profiles",
        [PART_CALLS] = "time the calls",
        [PART_TOTALS] = "read the totals of compilations and pauses",
        [PART_COMPILERS] = "follow the compilers",
        [PART_DETAILS] = "read the options and the threads' full names",
        [PART_WAITS] = "read the states and locks of the threads",
    };
    return !runtime->lacks[part] ||
           fail(error, "cannot %s of JVM %d (%s); use another JDK, or a later jitctl",
                subjects[part], runtime->target->pid, runtime->lacks[part]);
}

struct checked_memory {
    struct memory reader;
    struct memory *source;
    bool failed;
};

static bool read_checked(struct memory *memory, taddr address, void *buffer, size_t size)
{
    struct checked_memory *checked = (struct checked_memory *)memory;
    bool read = memory_read(checked->source, address, buffer, size);
    checked->failed |= !read;
    return read;
}

/* Unreadable memory gives zeros, from which a VM would conclude anything. */
enum body_state runtime_body_state(const struct runtime *runtime, struct memory *memory,
                                   const struct body *body)
{
    struct checked_memory checked = {{read_checked}, memory, false};
    enum body_state state = runtime->ops->body_state(runtime, &checked.reader, body);
    return checked.failed ? BODY_UNKNOWN : state;
}

guint body_hash(gconstpointer body)
{
    return ((const struct body *)body)->id;
}

gboolean body_equal(gconstpointer a, gconstpointer b)
{
    const struct body *left = a, *right = b;
    return left->address == right->address && left->id == right->id;
}

int body_compare(gconstpointer a, gconstpointer b)
{
    const struct body *left = a, *right = b;
    return (left->address > right->address) - (left->address < right->address);
}
