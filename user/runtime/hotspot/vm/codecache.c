// SPDX-License-Identifier: MIT
#include "runtime/hotspot/vm/codecache.h"

#include "runtime/hotspot/vm/metadata.h"

enum {
    FREE_SEGMENT = 0xff,
    MAX_HOPS = 1 << 16,
    MAX_OSR_BODIES = 1 << 14,
    NORMAL_ENTRY_BCI = -1,
};

static const uint64_t max_heap_size = UINT64_C(4) << 30;

static bool read_heap(const struct layout *layout, struct memory *memory, taddr address,
                      struct code_heap *heap)
{
    taddr space = address + layout->heap_memory.offset;
    taddr map = address + layout->heap_segment_map.offset;
    *heap = (struct code_heap){
        .address = address,
        .low = field_pointer(memory, space, layout->space_low),
        .limit = field_pointer(memory, space, layout->space_limit),
        .segment_map = field_pointer(memory, map, layout->space_low),
        .segment_shift = (unsigned)field_int(memory, address, layout->heap_segment_shift),
    };
    return heap->low && heap->segment_map && heap->limit - heap->low <= max_heap_size &&
           heap->segment_shift >= 4 && heap->segment_shift <= 12;
}

bool codecache_find_heaps(struct hotspot *vm, struct memory *memory)
{
    const struct layout *layout = &vm->layout;
    taddr pointers = layout->heap.offset;
    int64_t count = 1;
    if (layout->heaps.exists) {
        taddr array = field_pointer(memory, 0, layout->heaps);
        pointers = field_pointer(memory, array, layout->array_data);
        count = field_int(memory, array, layout->array_length);
    }
    if (count < 1 || count > MAX_CODE_HEAPS)
        return false;

    vm->heap_count = (size_t)count;
    for (size_t i = 0; i < vm->heap_count; i++)
        if (!read_heap(layout, memory, memory_pointer(memory, pointers + i * 8), &vm->heaps[i]))
            return false;
    return true;
}

static bool read_block(const struct hotspot *vm, struct memory *memory,
                       const struct code_heap *heap, taddr address, struct code_block *block)
{
    uint64_t segments = (uint64_t)field_int(memory, address, vm->layout.block_length);
    if (segments == 0 || segments > (heap->limit - address) >> heap->segment_shift)
        return false;
    *block = (struct code_block){
        .blob = address + vm->layout.block_header_size,
        .size = segments << heap->segment_shift,
        .used = field_int(memory, address, vm->layout.block_used),
    };
    return true;
}

void codecache_walk(const struct hotspot *vm, struct memory *memory, const struct code_heap *heap,
                    void (*visit)(const struct code_block *block, void *context), void *context)
{
    taddr space = heap->address + vm->layout.heap_memory.offset;
    taddr high = field_pointer(memory, space, vm->layout.space_high);
    taddr end = MIN(high, heap->limit);
    struct code_block block;
    for (taddr at = heap->low; at < end && read_block(vm, memory, heap, at, &block);
         at += block.size)
        visit(&block, context);
}

/* Each byte of the segment map says how far to step back; 0 marks a block's first segment. */
static taddr block_start(struct memory *memory, const struct code_heap *heap, taddr pc)
{
    uint64_t segment = (pc - heap->low) >> heap->segment_shift;
    for (unsigned hops = 0; hops < MAX_HOPS; hops++) {
        uint8_t hop;
        if (!memory_read(memory, heap->segment_map + segment, &hop, 1) || hop == FREE_SEGMENT ||
            hop > segment)
            return 0;
        if (hop == 0)
            return heap->low + (segment << heap->segment_shift);
        segment -= hop;
    }
    return 0;
}

taddr codecache_blob_at(const struct hotspot *vm, struct memory *memory, taddr pc)
{
    const struct code_heap *heap = codecache_heap_at(vm, pc);
    taddr start = heap ? block_start(memory, heap, pc) : 0;
    struct code_block block;
    if (!start || !read_block(vm, memory, heap, start, &block))
        return 0;
    return block.used && pc < start + block.size ? block.blob : 0;
}

bool blob_code(const struct hotspot *vm, struct memory *memory, taddr blob, taddr *code,
               uint32_t *size)
{
    const struct layout *layout = &vm->layout;
    taddr start = layout->blob_code_begin.exists
                      ? field_pointer(memory, blob, layout->blob_code_begin)
                      : blob + (uint64_t)field_int(memory, blob, layout->blob_code_offset);
    taddr end = layout->blob_code_end.exists
                    ? field_pointer(memory, blob, layout->blob_code_end)
                    : blob + (uint64_t)field_int(memory, blob, layout->blob_data_offset);
    *code = start;
    *size = (uint32_t)(end - start);
    return blob < start && start <= end &&
           end - blob <= (uint32_t)field_int(memory, blob, layout->blob_size);
}

char *blob_name(const struct hotspot *vm, struct memory *memory, taddr blob)
{
    return memory_string(memory, field_pointer(memory, blob, vm->layout.blob_name), 128);
}

static bool is_nmethod(const struct hotspot *vm, struct memory *memory, taddr blob)
{
    static const char compiled[] = "nmethod", wrapper[] = "native nmethod";
    if (vm->layout.blob_kind.exists)
        return field_int(memory, blob, vm->layout.blob_kind) == vm->layout.nmethod_kind;
    char name[sizeof wrapper];
    return memory_read(memory, field_pointer(memory, blob, vm->layout.blob_name), name,
                       sizeof name) &&
           (memcmp(name, compiled, sizeof compiled) == 0 ||
            memcmp(name, wrapper, sizeof wrapper) == 0);
}

bool blob_as_body(const struct hotspot *vm, struct memory *memory, taddr blob, struct body *body)
{
    const struct layout *layout = &vm->layout;
    if (!is_nmethod(vm, memory, blob))
        return false;
    int64_t state = field_int(memory, blob, layout->nmethod_state);
    *body = (struct body){
        .address = blob,
        .method = field_pointer(memory, blob, layout->nmethod_method),
        .id = (uint32_t)field_int(memory, blob, layout->nmethod_id),
        .tier = (uint8_t)field_int(memory, blob, layout->nmethod_tier),
        .osr = field_int(memory, blob, layout->nmethod_entry_bci) != NORMAL_ENTRY_BCI,
        .entrant = state == 0,
    };
    if (body->tier == UINT8_MAX) /* some releases give a native wrapper the level -1 */
        body->tier = 0;
    body->counted = body->tier == TIER_C1_COUNTED || body->tier == TIER_C1_PROFILED;
    return state >= 0 && state <= layout->not_entrant_state && body->method &&
           body->tier < TIER_COUNT && blob_code(vm, memory, blob, &body->code, &body->code_size);
}

struct listing {
    const struct hotspot *vm;
    struct memory *memory;
    GArray *bodies;
};

static void list_body(const struct code_block *block, void *context)
{
    struct listing *listing = context;
    struct body body;
    if (block->used && blob_as_body(listing->vm, listing->memory, block->blob, &body))
        g_array_append_val(listing->bodies, body);
}

GArray *hotspot_bodies(const struct runtime *runtime, struct memory *memory)
{
    const struct hotspot *vm = hotspot_of(runtime);
    struct listing listing = {vm, memory, g_array_new(FALSE, FALSE, sizeof(struct body))};
    for (size_t i = 0; i < vm->heap_count; i++)
        codecache_walk(vm, memory, &vm->heaps[i], list_body, &listing);
    g_array_sort(listing.bodies, body_compare);
    return listing.bodies;
}

bool hotspot_body_at(const struct runtime *runtime, struct memory *memory, taddr pc,
                     struct body *body)
{
    const struct hotspot *vm = hotspot_of(runtime);
    taddr blob = codecache_blob_at(vm, memory, pc);
    return blob && blob_as_body(vm, memory, blob, body) && pc - body->code < body->code_size;
}

GArray *codecache_osr_bodies(const struct hotspot *vm, struct memory *memory, taddr method)
{
    GArray *blobs = g_array_new(FALSE, FALSE, sizeof(taddr));
    taddr holder = method_holder(vm, memory, method);
    for (taddr blob = field_pointer(memory, holder, vm->layout.klass_osr_bodies);
         blob && blobs->len < MAX_OSR_BODIES;
         blob = field_pointer(memory, blob, vm->layout.nmethod_osr_link))
        g_array_append_val(blobs, blob);
    return blobs;
}

static bool is_installed(const struct hotspot *vm, struct memory *memory, const struct body *body)
{
    if (!body->osr)
        return field_pointer(memory, body->method, vm->layout.method_code) == body->address;

    g_autoptr(GArray) blobs = codecache_osr_bodies(vm, memory, body->method);
    for (guint i = 0; i < blobs->len; i++)
        if (g_array_index(blobs, taddr, i) == body->address)
            return true;
    return false;
}

/*
 * A freed nmethod may keep its id and its state, so the heap has to vouch for it too: the segment
 * map must lead from the end of the code to this block, and the block must be in use.
 */
enum body_state hotspot_body_state(const struct runtime *runtime, struct memory *memory,
                                   const struct body *body)
{
    const struct hotspot *vm = hotspot_of(runtime);
    struct body now;
    if (codecache_blob_at(vm, memory, body->code + body->code_size - 1) != body->address ||
        !blob_as_body(vm, memory, body->address, &now) || !body_equal(&now, body) ||
        now.method != body->method || now.tier != body->tier || now.code != body->code ||
        now.code_size != body->code_size)
        return BODY_GONE;
    return now.entrant && is_installed(vm, memory, &now) ? BODY_CURRENT : BODY_REPLACED;
}
