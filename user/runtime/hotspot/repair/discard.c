// SPDX-License-Identifier: MIT
/* Discarding and freeing code, by the VM's own functions for that, which the helper calls. */
#include "helper.h"
#include "runtime/hotspot/repair/attach.h"
#include "runtime/hotspot/repair/repair.h"
#include "runtime/hotspot/vm/metadata.h"
#include "runtime/hotspot/vm/objects.h"
#include "target/maps.h"

enum {
    MAX_DATA = 16 << 20 /* of one of libjvm.so's mappings */
};

static const uint8_t helper_bytes[] = {
#include "helper.so.inc"
};

static const struct library helper = {helper_bytes, sizeof helper_bytes};

struct function {
    const char *name, *signature, *does;
};

static const struct function discarder = {"deoptimizeMethod", "(Ljava/lang/reflect/Executable;Z)I",
                                          "discards code"};
static const struct function sweeper = {"forceNMethodSweep", "()V", "frees code"};

/* JDK 8's compiler threads sweep by themselves, but only once after each safepoint. */
static const struct function pauser = {"forceSafepoint", "()V", "frees code"};

/* A row of the VM's table of its WhiteBox test functions. */
struct native_method {
    taddr name, signature, function;
};

static bool is_text(struct memory *memory, taddr address, const char *expected)
{
    g_autofree char *text = memory_string(memory, address, strlen(expected) + 1);
    return g_strcmp0(text, expected) == 0;
}

/* Some releases put a 0 after the name. */
static bool is_row_of(struct memory *memory, const struct native_method *row,
                      const struct function *wanted)
{
    g_autofree char *inner = g_strconcat(wanted->name, "0", NULL);
    return is_text(memory, row->signature, wanted->signature) &&
           (is_text(memory, row->name, wanted->name) || is_text(memory, row->name, inner));
}

static bool is_within(const struct mapping *mapping, taddr address)
{
    return address >= mapping->start && address < mapping->end;
}

static bool same_file(const struct mapping *a, const struct mapping *b)
{
    return a->device == b->device && a->inode == b->inode;
}

/* `strings` is the mapping that has the library's constant strings. */
static taddr search_data(struct memory *memory, const struct mapping *data,
                         const struct mapping *strings, const struct function *wanted)
{
    size_t size = data->end - data->start;
    g_autofree uint8_t *copy = size <= MAX_DATA ? memory_copy(memory, data->start, size) : NULL;
    g_autoptr(MemoryCache) cache = memory_cache_new(memory, 256);
    struct native_method row;
    for (size_t at = 0; copy && at + sizeof row <= size; at += sizeof(taddr)) {
        memcpy(&row, copy + at, sizeof row);
        if (is_within(strings, row.name) && is_within(strings, row.signature) &&
            is_row_of(cache, &row, wanted))
            return row.function;
    }
    return 0;
}

/* It is read from the table, so it is never registered and Java code gets no way to it. */
static bool find_function(const struct hotspot *vm, const struct function *wanted, taddr *function,
                          GError **error)
{
    struct memory *memory = runtime_memory(&vm->runtime);
    g_autoptr(GArray) maps = maps_read(vm->runtime.target);
    const struct mapping *strings =
        maps ? maps_find(maps, field_pointer(memory, 0, vm->layout.release)) : NULL;
    *function = 0;
    for (guint i = maps ? maps->len : 0; strings && !*function && i-- > 0;) {
        const struct mapping *data = &g_array_index(maps, struct mapping, i);
        if (same_file(data, strings) && data != strings && !data->executable)
            *function = search_data(memory, data, strings, wanted);
    }
    const struct mapping *code = *function ? maps_find(maps, *function) : NULL;
    return (code && code->executable && same_file(code, strings)) ||
           fail(error, "this build of the JVM has no function that %s", wanted->does);
}

bool hotspot_may_discard(const struct runtime *runtime, GError **error)
{
    taddr function;
    return attach_possible(hotspot_of(runtime), &helper, error) &&
           find_function(hotspot_of(runtime), &discarder, &function, error);
}

/* Set for good once any agent has asked for a capability. The VM's note that classes may be
 * redefined would not do, since JDK 25 sets that at its start. */
static taddr agent_note(const struct hotspot *vm)
{
    return tables_field(vm->tables, "JvmtiExport::_can_walk_any_space").offset;
}

/* From JDK 21, the first use of JVM TI makes each switch of a virtual thread slower, for good. The
 * helper needs it only to keep a class loaded. */
static enum helper_task task_for(const struct hotspot *vm, struct memory *cache, taddr method)
{
    return hotspot_release(vm) >= 21 && agent_note(vm) &&
                   method_identity(vm, cache, STEP_DISCARD, method) &&
                   class_is_permanent(vm, cache, method_holder(vm, cache, method))
               ? HELPER_DISCARD_PERMANENT
               : HELPER_DISCARD;
}

bool discard_slows_threads(const struct hotspot *vm, struct memory *cache, taddr method)
{
    if (hotspot_release(vm) < 21 || memory_u8(cache, agent_note(vm)) ||
        task_for(vm, cache, method) == HELPER_DISCARD_PERMANENT)
        return false;
    taddr threads = preloaded_klass(vm, cache, "java.lang.VirtualThread");
    return memory_u8(cache,
                     threads + tables_field(vm->tables, "InstanceKlass::_init_state").offset) >=
           tables_constant(vm->tables, "InstanceKlass::being_initialized", 0);
}

static bool ask_helper(const struct hotspot *vm, enum helper_task task, taddr function,
                       const char *methods, GError **error)
{
    g_autofree char *argument =
        g_strdup_printf("%x %lx %lx %s", task, function, agent_note(vm), methods);
    return attach_load(vm, &helper, argument, error);
}

static bool discard_for(const struct hotspot *vm, enum helper_task task, taddr function,
                        const GArray *methods, GError **error)
{
    g_autoptr(GString) list = g_string_new(NULL);
    for (guint next = 0; next < methods->len;) {
        g_autoptr(MemoryCache) cache = memory_cache_new(runtime_memory(&vm->runtime), 64);
        g_string_truncate(list, 0);
        for (unsigned count = 0; next < methods->len && count < HELPER_MAX_METHODS; next++) {
            taddr method = g_array_index(methods, taddr, next);
            g_autofree char *holder = klass_name(vm, cache, method_holder(vm, cache, method));
            if (!holder || task_for(vm, cache, method) != task)
                continue;
            g_string_append_printf(list, "%lx %x ", method, helper_class_key(holder));
            count++;
        }
        if (list->len && !ask_helper(vm, task, function, list->str, error))
            return false;
    }
    return true;
}

bool hotspot_discard(const struct runtime *runtime, const GArray *methods, GError **error)
{
    const struct hotspot *vm = hotspot_of(runtime);
    taddr function;
    if (!find_function(vm, &discarder, &function, error))
        return false;
    return methods->len == 0
               ? ask_helper(vm, HELPER_DISCARD, function, "", error)
               : discard_for(vm, HELPER_DISCARD_PERMANENT, function, methods, error) &&
                     discard_for(vm, HELPER_DISCARD, function, methods, error);
}

/* A sweep takes a discarded body one of the three steps to being freed. */
bool hotspot_reclaim(const struct runtime *runtime, GError **error)
{
    const struct hotspot *vm = hotspot_of(runtime);
    if (hotspot_collects_code(vm))
        return attach_collect(vm, error);
    taddr function;
    if (!find_function(vm, hotspot_release(vm) == 8 ? &pauser : &sweeper, &function, error))
        return false;
    return ask_helper(vm, HELPER_SWEEP, function, "", error);
}
