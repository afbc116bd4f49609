// SPDX-License-Identifier: MIT
/*
 * The slow path is MemAllocator::allocate_inside_tlab_slow, and before JDK 11
 * CollectedHeap::allocate_from_tlab_slow. No symbol need name it: apart from code that runs at
 * start-up, it alone reads the flag TLABWasteIncrement, itself or through a getter.
 */
#include "runtime/hotspot/heap/slow_path.h"

#include "isa/references.h"
#include "runtime/hotspot/vm/conventions.h"
#include "runtime/hotspot/vm/image.h"
#include "target/functions.h"
#include "target/maps.h"

enum {
    CHUNK = 256 << 10,
    OVERLAP = 128, /* so that no reference is cut in two */
    MAX_CODE = 256 << 20,
    MAX_DATA = 8 << 20,
    MAX_GETTER = 48,
    MAX_FUNCTION = 4096,
};

struct search {
    struct memory *memory;
    const struct mapping *code;
    struct functions functions;
    struct slow_path *path;
};

static void add_entry(struct search *search, taddr function)
{
    struct slow_path *path = search->path;
    taddr entry = probe_point(search->memory, function);
    for (size_t i = 0; i < path->count; i++)
        if (path->entries[i] == entry)
            return;
    if (path->count < MAX_SLOW_PATHS)
        path->entries[path->count++] = entry;
}

/* Adds the functions that refer to `target`, and returns one that is only a getter, or 0. */
static taddr add_users(struct search *search, taddr target)
{
    g_autoptr(GArray) places = g_array_new(FALSE, FALSE, sizeof(taddr));
    g_autofree uint8_t *bytes = g_malloc(CHUNK + OVERLAP);
    taddr end = MIN(search->code->end, search->code->start + MAX_CODE), getter = 0;
    for (taddr at = search->code->start; at < end && places->len < CHUNK; at += CHUNK) {
        size_t size = MIN(end - at, CHUNK + OVERLAP);
        if (memory_read(search->memory, at, bytes, size))
            references_find(bytes, size, at, target, places);
    }
    for (guint i = 0; i < MIN(places->len, 4 * MAX_SLOW_PATHS); i++) {
        struct function user =
            functions_find(&search->functions, search->memory, g_array_index(places, taddr, i));
        if (user.start < search->code->start || user.start >= end || user.size > MAX_FUNCTION)
            continue;
        if (user.size <= MAX_GETTER)
            getter = user.start;
        else
            add_entry(search, user.start);
    }
    return getter;
}

static bool continues(const struct mapping *first, const struct mapping *mapping)
{
    return mapping->start >= first->start && mapping->inode == first->inode &&
           mapping->device == first->device;
}

static const struct mapping *code_of(const GArray *maps, taddr library)
{
    const struct mapping *first = maps_find(maps, library);
    for (guint i = 0; first && i < maps->len; i++) {
        const struct mapping *mapping = &g_array_index(maps, struct mapping, i);
        if (mapping->executable && continues(first, mapping))
            return mapping;
    }
    return NULL;
}

/* The first word of the mapping that holds `value`, or 0. */
static taddr word_with(struct memory *memory, const struct mapping *mapping, taddr value)
{
    size_t size = MIN(mapping->end - mapping->start, MAX_DATA);
    g_autofree taddr *words = memory_copy(memory, mapping->start, size);
    for (size_t i = 0; words && i < size / sizeof(taddr); i++)
        if (words[i] == value)
            return mapping->start + i * sizeof(taddr);
    return 0;
}

/* Code from an old linker loads the flag's address from the global offset table. */
static void add_indirect_users(struct search *search, const GArray *maps, taddr flag)
{
    for (guint i = 0; i < maps->len; i++) {
        const struct mapping *mapping = &g_array_index(maps, struct mapping, i);
        if (mapping->executable || !continues(search->code, mapping))
            continue;
        taddr slot = word_with(search->memory, mapping, flag);
        if (slot) {
            add_users(search, slot);
            return;
        }
    }
}

/* A MemAllocator starts with its vtable, and before JDK 13 with the heap. */
static uint32_t request_offset(const struct hotspot *vm)
{
    int release = hotspot_release(vm);
    return (release < 11 ? 0 : release < 13 ? 2 : 1) * sizeof(taddr);
}

static taddr follow(const struct hotspot *vm, taddr object, const char *name)
{
    return field_pointer(runtime_memory(&vm->runtime), object, tables_field(vm->tables, name));
}

/* In JDK 8, generated code allocates from the eden of the Parallel, Serial and CMS collectors. */
static taddr eden_top(const struct hotspot *vm)
{
    taddr young = follow(vm, 0, "ParallelScavengeHeap::_young_gen");
    taddr heap = follow(vm, 0, "GenCollectedHeap::_gch");
    if (!vm->layout.heap.exists || (!young && !heap))
        return 0;
    taddr eden = young ? follow(vm, young, "PSYoungGen::_eden_space")
                       : follow(vm, follow(vm, heap, "GenCollectedHeap::_gens"),
                                "DefNewGeneration::_eden_space");
    return eden +
           tables_field(vm->tables, young ? "MutableSpace::_top" : "ContiguousSpace::_top").offset;
}

static const char *bypass_of(const struct hotspot *vm, taddr top)
{
    if (top)
        return "on JDK 8 without G1, code that is not yet optimised is seen only on x86-64, with "
               "a debug register, and if it allocates 16 MB a second";
    if (hotspot_flag(vm, runtime_memory(&vm->runtime), "FastTLABRefill", 1, false))
        return "with -XX:+FastTLABRefill, code that is not yet optimised is not seen";
    return NULL;
}

bool slow_path_find(const struct hotspot *vm, struct slow_path *path, GError **error)
{
    struct memory *memory = runtime_memory(&vm->runtime);
    if (!hotspot_flag(vm, memory, "UseTLAB", 1, true))
        return fail(error, "it runs with -XX:-UseTLAB, so a probe would slow every allocation");
    taddr top = eden_top(vm);
    *path = (struct slow_path){
        .layout = {request_offset(vm), .eden_top = conventions_of(vm).eden_is_watched ? top : 0},
        .bypass = bypass_of(vm, top),
    };

    g_autoptr(GArray) maps = maps_read(vm->runtime.target);
    struct search search = {memory, maps ? code_of(maps, vm->library) : NULL, .path = path};
    taddr flag = GPOINTER_TO_SIZE(g_hash_table_lookup(vm->flags, "TLABWasteIncrement"));
    struct image image;
    struct memory *headers = image_open(&image, vm->runtime.target, memory, vm->library);
    if (search.code && flag && functions_open(&search.functions, headers, vm->library)) {
        taddr getter = add_users(&search, flag);
        if (getter)
            add_users(&search, getter);
        if (!path->count)
            add_indirect_users(&search, maps, flag);
    }
    return path->count > 0 ||
           fail(error, "the code that refills allocation buffers was not found in its libjvm.so");
}
