// SPDX-License-Identifier: MIT
#include "runtime/openj9/frames/maps.h"

enum {
    WIDE_OFFSETS = 0x2, /* a flag of a body */
    CALL_LOCATION = 8,  /* an inlined call is a method, a location, padding and a mask */
    CALL_MASK = 16,
    MAX_CALLS = 1 << 12, /* that a location can name */
};

/*
 * A map is an offset and a location. Unless the location's first bit is set, there follow two words
 * of registers, perhaps the internal pointers, a mask of slots, and perhaps a mask of monitors.
 */
struct j9_maps j9_maps_at(const struct openj9 *vm, struct memory *memory, taddr body,
                          uint64_t offset)
{
    const struct j9_layout *layout = &vm->layout;
    taddr atlas = memory_pointer(memory, body + layout->body.atlas);
    size_t width = memory_u64(memory, body + layout->body.flags) & WIDE_OFFSETS ? 4 : 2;
    size_t mask_size = memory_u16(memory, atlas + layout->atlas.map_bytes);
    bool has_pointers = memory_pointer(memory, atlas + layout->atlas.pointer_map);
    struct j9_maps maps = {{-1, -1}, {-1, -1}, 0};
    taddr at = atlas + layout->atlas.size + mask_size;
    for (unsigned left = memory_u16(memory, atlas + layout->atlas.maps); left > 0; left--) {
        uint32_t word = memory_u32(memory, at + width);
        if (memory_uint(memory, at, width) > offset) {
            maps.next = j9_position_of(word);
            break;
        }
        maps.last = j9_position_of(word);
        maps.start = memory_uint(memory, at, width);
        at += width + sizeof word;
        if (word & 1)
            continue;
        at += 2 * sizeof word;
        if (has_pointers && memory_u32(memory, at - sizeof word) >> 31)
            at += memory_u8(memory, at) + 1U;
        at += mask_size;
        if (memory_u8(memory, at - 1) >> 7)
            at += mask_size;
    }
    return maps;
}

/* The records end where the stack maps start. */
struct table {
    taddr start, end, stride;
};

static struct table table_of(const struct openj9 *vm, struct memory *memory,
                             const struct body *body)
{
    taddr atlas = memory_pointer(memory, body->address + vm->layout.body.atlas);
    return (struct table){memory_pointer(memory, body->address + vm->layout.body.inlined), atlas,
                          CALL_MASK + memory_u16(memory, atlas + vm->layout.atlas.map_bytes)};
}

static struct j9_inlined read_record(struct memory *memory, taddr record)
{
    return (struct j9_inlined){memory_pointer(memory, record),
                               j9_position_of(memory_u32(memory, record + CALL_LOCATION))};
}

bool j9_inlined_at(const struct openj9 *vm, struct memory *memory, const struct body *body,
                   struct j9_position position, struct j9_inlined *inlined)
{
    struct table table = table_of(vm, memory, body);
    bool is_inlined = table.start && position.caller >= 0;
    *inlined = is_inlined ? read_record(memory, table.start + (taddr)position.caller * table.stride)
                          : (struct j9_inlined){body->method, {-1, -1}};
    return is_inlined;
}

bool j9_inlines_for(const struct openj9 *vm, struct memory *memory, const struct body *body,
                    struct j9_position position)
{
    struct table table = table_of(vm, memory, body);
    uint64_t records = table.start ? MIN((table.end - table.start) / table.stride, MAX_CALLS) : 0;
    for (uint64_t i = 0; i < records; i++) {
        struct j9_position call = read_record(memory, table.start + i * table.stride).call;
        if (call.caller == position.caller && call.bci == position.bci)
            return true;
    }
    return false;
}
