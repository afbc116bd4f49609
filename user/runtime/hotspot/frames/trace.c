// SPDX-License-Identifier: MIT
#include "runtime/trace.h"

#include "runtime/hotspot/parts.h"
#include "runtime/hotspot/vm/codecache.h"
#include "runtime/hotspot/vm/metadata.h"
#include "runtime/hotspot/vm/scopes.h"
#include "runtime/hotspot/vm/threads.h"

enum {
    MAX_CODE_SIZE = 4 << 20,
    MAX_CLASS_METHODS = 1 << 17,
    MAX_NAME = 1024,
    ZGC_COLOUR_BIT = 12, /* as object_root reads it */

    /* As in a class file. */
    ACC_BRIDGE = 0x40,
    ACC_NATIVE = 0x100,
    ACC_ABSTRACT = 0x400,
};

struct trace_layout {
    struct field access, breakpoints, methods, entry_point, entry_offset, unpacked, original,
        virtual_thread;
    struct scope_layout scopes;
};

static const struct wanted_field wanted[] = {
    REQUIRED(trace_layout, access, "Method::_access_flags"),
    REQUIRED(trace_layout, breakpoints, "MethodCounters::_number_of_breakpoints"),
    REQUIRED(trace_layout, methods, "InstanceKlass::_methods"),
    UNLESS(trace_layout, entry_point, "nmethod::_verified_entry_point",
           "nmethod::_verified_entry_offset"),
    UNLESS(trace_layout, entry_offset, "nmethod::_verified_entry_offset",
           "nmethod::_verified_entry_point"),
    REQUIRED(trace_layout, unpacked, "JavaThread::_vframe_array_head"),
    REQUIRED(trace_layout, original, "vframeArray::_original"),
    WITH(trace_layout, virtual_thread, "JavaThread::_vthread", "InstanceStackChunkKlass"),
};

struct trace_layout *trace_layout_new(const struct tables *tables, GError **error)
{
    struct trace_layout layout;
    bool known = tables_resolve(tables, wanted, G_N_ELEMENTS(wanted), &layout, error) &&
                 scope_layout_resolve(&layout.scopes, tables, error) &&
                 (!layout.virtual_thread.exists || objects_check(tables, error));
    return known ? g_memdup2(&layout, sizeof layout) : NULL;
}

static struct method_ref refer(const struct runtime *runtime, struct memory *memory, taddr method)
{
    const struct hotspot *vm = hotspot_of(runtime);
    unsigned flags = field_u16(memory, method, vm->trace->access);
    taddr counters = field_pointer(memory, method, vm->layout.method_counters);
    bool debugged = counters && field_int(memory, counters, vm->trace->breakpoints) > 0;
    return (struct method_ref){
        .holder = method_holder(vm, memory, method),
        .method = method,
        .traits = (flags & ACC_NATIVE ? METHOD_NATIVE : 0) |
                  (flags & ACC_ABSTRACT ? METHOD_ABSTRACT : 0) |
                  (flags & ACC_BRIDGE ? METHOD_BRIDGE : 0) | (debugged ? METHOD_DEBUGGED : 0),
        .body_word = method + vm->layout.method_code.offset,
    };
}

static taddr find(const struct runtime *runtime, struct memory *memory, taddr holder,
                  const char *name, const char *signature)
{
    taddr array = field_pointer(memory, holder, hotspot_of(runtime)->trace->methods);
    uint32_t count = memory_u32(memory, array);
    for (uint64_t i = 1; i <= count && count < MAX_CLASS_METHODS; i++) {
        taddr method = memory_pointer(memory, array + i * sizeof(taddr));
        g_autofree char *its_name = hotspot_method_name(runtime, memory, method);
        if (g_strcmp0(its_name, name) != 0)
            continue;
        g_autofree char *its_signature = hotspot_method_signature(runtime, memory, method);
        if (g_strcmp0(its_signature, signature) == 0)
            return method;
    }
    return 0;
}

static bool ends(const struct runtime *runtime, struct memory *memory, taddr method,
                 struct body_ends *ends)
{
    const struct hotspot *vm = hotspot_of(runtime);
    struct body *body = &ends->body;
    taddr blob = field_pointer(memory, method, vm->layout.method_code);
    if (!blob || !blob_as_body(vm, memory, blob, body) || body->method != method ||
        body->code_size > MAX_CODE_SIZE)
        return false;

    const struct trace_layout *layout = vm->trace;
    ends->entry = layout->entry_point.exists
                      ? field_pointer(memory, blob, layout->entry_point)
                      : body->code + (uint64_t)field_int(memory, blob, layout->entry_offset);
    uint64_t frame_words = (uint64_t)field_int(memory, blob, vm->layout.blob_frame_size);
    g_autofree uint8_t *bytes = memory_copy(memory, body->code, body->code_size);
    if (!bytes || ends->entry - body->code >= body->code_size ||
        hotspot_body_state(runtime, memory, body) != BODY_CURRENT)
        return false;
    uint32_t offset = (uint32_t)(ends->entry - body->code);
    ends->entry += isa_skip_stack_probes(bytes + offset, body->code_size - offset);
    ends->exits =
        isa_find_exits(bytes, body->code_size, body->code, (uint32_t)(frame_words * sizeof(taddr)));
    return true;
}

struct blob_search {
    const struct hotspot *vm;
    struct memory *memory;
    taddr found;
};

static void match_deoptimiser(const struct code_block *block, void *context)
{
    struct blob_search *search = context;
    if (search->found || !block->used)
        return;
    g_autofree char *name = blob_name(search->vm, search->memory, block->blob);
    if (g_strcmp0(name, "DeoptimizationBlob") == 0)
        search->found = block->blob;
}

/* Deoptimization::unpack_frames, which this stub and that of uncommon traps both call last. A
 * stripped library has no name for it. */
static taddr find_unpacker(const struct runtime *runtime)
{
    const struct hotspot *vm = hotspot_of(runtime);
    g_autoptr(MemoryCache) cache = memory_cache_new(runtime_memory(runtime), 64);
    struct blob_search search = {vm, cache, 0};
    /* The heap of stubs is the last. */
    for (size_t i = vm->heap_count; i-- > 0 && !search.found;)
        codecache_walk(vm, cache, &vm->heaps[i], match_deoptimiser, &search);

    taddr code;
    uint32_t size;
    if (!search.found || !blob_code(vm, cache, search.found, &code, &size) || size > MAX_CODE_SIZE)
        return 0;
    g_autofree uint8_t *bytes = memory_copy(cache, code, size);
    return bytes ? isa_last_vm_call(bytes, size, code) : 0;
}

static struct deoptimiser deoptimiser(const struct runtime *runtime)
{
    const struct hotspot *vm = hotspot_of(runtime);
    const struct trace_layout *layout = vm->trace;
    struct deoptimiser found = {
        .address = find_unpacker(runtime),
        .frame = (uint32_t)layout->unpacked.offset,
        /* A frame begins with its sp and its pc. */
        .pc = (uint32_t)(layout->original.offset + sizeof(taddr)),
        .code_low = UINT64_MAX,
    };
    for (size_t i = 0; i < vm->heap_count; i++) {
        found.code_low = MIN(found.code_low, vm->heaps[i].low);
        found.code_high = MAX(found.code_high, vm->heaps[i].limit);
    }
    return found;
}

static bool mentions(const struct scope_table *table, struct memory *memory, taddr method)
{
    size_t count = (table->metadata_end - table->metadata) / sizeof(taddr);
    g_autofree taddr *metadata = memory_copy(memory, table->metadata, count * sizeof(taddr));
    for (size_t i = 0; metadata && i < count; i++)
        if (metadata[i] == method)
            return true;
    return false;
}

/* A body's metadata has the methods inlined into it, and some that it calls, which have no scope.
 * Nor has a short method that was inlined without a safepoint, so that is missed. */
static bool inlines(const struct runtime *runtime, struct memory *memory, const struct body *body,
                    taddr method)
{
    const struct hotspot *vm = hotspot_of(runtime);
    struct scope_table table;
    if (!scope_table_open(&table, &vm->trace->scopes, memory, body) ||
        !mentions(&table, memory, method))
        return false;

    struct scope scopes[MAX_SCOPES];
    for (uint32_t record = 0; record < table.count; record++) {
        size_t count = scope_table_read(&table, memory, record, scopes);
        for (size_t i = 0; i + 1 < count; i++)
            if (scopes[i].method == method)
                return true;
    }
    return false;
}

static bool virtual_threads(const struct runtime *runtime, struct virtual_threads *virtuals,
                            GError **error)
{
    const struct hotspot *vm = hotspot_of(runtime);
    struct field current = vm->trace->virtual_thread;
    *virtuals = (struct virtual_threads){0};
    if (!current.exists)
        return true;

    struct thread_layout layout;
    if (!thread_layout_resolve(&layout, vm, runtime_memory(runtime), NULL) || !layout.id_offset)
        return fail(error, "cannot tell this JVM's threads apart; if it is starting, try again");
    *virtuals = (struct virtual_threads){
        .current = (uint32_t)current.offset,
        .carrier = (uint32_t)layout.object.offset,
        .id = layout.id_offset,
        .colour_bit = layout.objects.zgc.generational ? ZGC_COLOUR_BIT : 0,
    };
    return true;
}

static char *virtual_name(const struct runtime *runtime, taddr object, uint64_t id)
{
    struct memory *memory = runtime_memory(runtime);
    g_autoptr(MemoryCache) cache = memory_cache_new(memory, 16);
    struct thread_layout layout;
    if (!thread_layout_resolve(&layout, hotspot_of(runtime), cache, NULL))
        return NULL;
    taddr string = object_field(&layout.objects, memory, object + layout.name_offset);
    g_autofree char *name = object_string(&layout.objects, memory, string, MAX_NAME);
    return memory_u64(memory, object + layout.id_offset) == id ? g_steal_pointer(&name) : NULL;
}

const struct trace_ops hotspot_trace_ops = {
    refer, find, ends, deoptimiser, inlines, virtual_threads, virtual_name,
};
