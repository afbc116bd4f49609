// SPDX-License-Identifier: MIT
/* Gathers what site recognition needs to know of a C1 body. */
#include "isa/isa.h"
#include "runtime/hotspot/sites/sites.h"
#include "runtime/hotspot/vm/codecache.h"
#include "runtime/hotspot/vm/metadata.h"

enum {
    MAX_PROFILE_SIZE = 16 << 20,
    MAX_METHODS = 1 << 16,
    MAX_AREAS = 1024, /* methods inlined into one body */
    MAX_METADATA = 4096,
    MAX_ROUTINES = 256,
};

/* Parts of the names of C1's routines. */
static const struct {
    const char *name;
    int kind;
} known_routines[] = {
    {"counter_overflow", ROUTINE_OVERFLOW},  {"throw_", ROUTINE_NO_RETURN},
    {"handle_exception", ROUTINE_NO_RETURN}, {"deoptimize", ROUTINE_NO_RETURN},
    {"predicate_failed", ROUTINE_NO_RETURN},
};

struct routine_search {
    const struct hotspot *vm;
    struct memory *memory;
    GArray *found;
    bool has_overflow;
};

static void note_routine(const struct code_block *block, void *context)
{
    struct routine_search *search = context;
    g_autofree char *name = block->used ? blob_name(search->vm, search->memory, block->blob) : NULL;
    for (size_t i = 0; name && i < G_N_ELEMENTS(known_routines); i++) {
        struct routine routine = {.kind = known_routines[i].kind};
        uint32_t size;
        if (search->found->len < MAX_ROUTINES && strstr(name, known_routines[i].name) &&
            blob_code(search->vm, search->memory, block->blob, &routine.address, &size)) {
            g_array_append_val(search->found, routine);
            search->has_overflow |= routine.kind == ROUTINE_OVERFLOW;
        }
    }
}

static GArray *find_routines(const struct hotspot *vm, struct memory *memory)
{
    g_autoptr(MemoryCache) cache = memory_cache_new(memory, 64);
    g_autoptr(GArray) found = g_array_new(FALSE, FALSE, sizeof(struct routine));
    struct routine_search search = {vm, cache, found, false};
    /* The VM lists the heap for its own routines last. */
    for (size_t i = vm->heap_count; i-- > 0 && !search.has_overflow;)
        codecache_walk(vm, cache, &vm->heaps[i], note_routine, &search);
    return search.has_overflow ? g_steal_pointer(&found) : NULL;
}

static const GArray *routines_of(const struct hotspot *vm, struct memory *memory)
{
    pthread_mutex_lock(&vm->sites->lock);
    if (!vm->sites->routines)
        vm->sites->routines = find_routines(vm, memory);
    const GArray *routines = vm->sites->routines;
    pthread_mutex_unlock(&vm->sites->lock);
    return routines;
}

/* Only a MethodData names a method that names it in turn. */
static void add_method_data(const struct hotspot *vm, struct memory *memory, taddr candidate,
                            struct code *code)
{
    if (!candidate || code_area(code, candidate))
        return;
    taddr method = field_pointer(memory, candidate, vm->sites->data_method);
    uint64_t size = (uint64_t)field_int(memory, candidate, vm->sites->data_size);
    if (size > MAX_PROFILE_SIZE ||
        field_pointer(memory, method, vm->layout.method_data) != candidate)
        return;
    struct profile_area area = {candidate, candidate + vm->sites->data_counter, candidate + size,
                                SITE_ANY};
    g_array_append_val(code->areas, area);
}

/* Only a Method leads to a class that lists it. */
static bool is_method(const struct hotspot *vm, struct memory *memory, taddr candidate)
{
    taddr holder = method_holder(vm, memory, candidate);
    taddr array = field_pointer(memory, holder, vm->sites->klass_methods);
    uint32_t count = memory_u32(memory, array);
    g_autofree taddr *methods =
        count < MAX_METHODS ? memory_copy(memory, array + sizeof(taddr), count * sizeof(taddr))
                            : NULL;
    for (uint32_t i = 0; methods && i < count; i++)
        if (methods[i] == candidate)
            return true;
    return false;
}

static void add_method_counters(const struct hotspot *vm, struct memory *memory, taddr method,
                                struct code *code)
{
    taddr base = field_pointer(memory, method, vm->layout.method_counters);
    if (!base || code_area(code, base) || !is_method(vm, memory, method))
        return;
    struct profile_area area = {base, base + vm->sites->invocations.offset,
                                base + vm->sites->loops.offset + sizeof(uint32_t), SITE_ANY};
    g_array_append_val(code->areas, area);
}

/* A body feeds the profiles of the methods inlined into it, as well as its own. */
static void find_areas(const struct hotspot *vm, struct memory *memory, const struct body *body,
                       struct code *code)
{
    if (body->tier == TIER_C1_PROFILED) {
        for (guint i = 0; i < code->marks->len && code->areas->len < MAX_AREAS; i++) {
            struct mark mark = g_array_index(code->marks, struct mark, i);
            if (mark.kind == MARK_CONSTANT)
                add_method_data(vm, memory, isa_host->constant_at(code, mark.offset), code);
        }
        return;
    }
    add_method_counters(vm, memory, body->method, code);
    g_autoptr(GArray) metadata = marks_metadata(&vm->sites->marks, memory, body);
    for (guint i = 0; metadata && i < MIN(metadata->len, MAX_METADATA); i++)
        add_method_counters(vm, memory, g_array_index(metadata, taddr, i), code);
}

/* The VM rewrites its code as it runs. Two equal copies were not torn by that. */
static bool copy_code(struct memory *memory, struct code *code)
{
    code->bytes = memory_copy(memory, code->address, code->size);
    g_autofree uint8_t *again = memory_copy(memory, code->address, code->size);
    return code->bytes && again && memcmp(code->bytes, again, code->size) == 0;
}

static bool copy_pool(struct memory *memory, taddr start, struct code *code)
{
    if (code->address - start > MAX_BODY_SIZE)
        return false;
    code->pool_size = (uint32_t)(code->address - start);
    code->pool = code->pool_size ? memory_copy(memory, start, code->pool_size) : NULL;
    return code->pool || !code->pool_size;
}

bool hotspot_describe(const struct runtime *runtime, struct memory *memory, const struct body *body,
                      struct code *code)
{
    const struct hotspot *vm = hotspot_of(runtime);
    *code = (struct code){
        .address = body->code,
        .size = body->code_size,
        .marks = g_array_new(FALSE, FALSE, sizeof(struct mark)),
        .areas = g_array_new(FALSE, FALSE, sizeof(struct profile_area)),
    };
    if (vm->sites->unknown || !body->counted || body->code_size > MAX_BODY_SIZE)
        return false;

    g_autoptr(MemoryCache) cache = memory_cache_new(memory, 16);
    bool in_header = hotspot_flag(vm, cache, "UseCompactObjectHeaders", 1, false);
    code->class_offset = in_header ? 0 : (int32_t)vm->sites->class_word.offset;
    code->has_heap_base = hotspot_flag(vm, cache, "UseCompressedOops", 1, false);
    code->heap_base = field_pointer(cache, 0, vm->sites->heap_base);
    code->routines = routines_of(vm, memory);
    if (!code->routines || !copy_code(memory, code) ||
        (isa_host->reads_pool &&
         !copy_pool(cache, marks_content_start(&vm->sites->marks, cache, body), code)) ||
        !marks_read(&vm->sites->marks, cache, body, code->marks) || code->marks->len > code->size)
        return false;
    find_areas(vm, cache, body, code);

    /* All of that was this body's only if it is still there. */
    memory_cache_flush(cache);
    return hotspot_body_state(runtime, cache, body) != BODY_GONE;
}
