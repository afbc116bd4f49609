// SPDX-License-Identifier: MIT
/* A buffer's objects lie end to end. It may hold a million, so each must take only nanoseconds. */
#include "runtime/hotspot/heap/buffer.h"

#include <string.h>

enum {
    WINDOW = 32 << 10,
    HEADER = 24, /* as far as an array's length, in any layout */
    SLOTS = 251,
    MAX_BUFFER = 256 << 20,
    MAX_FOUND = 1 << 16,
};

struct slot {
    taddr klass;
    int32_t helper; /* Klass::_layout_helper: an object's size, or if negative an array's shape */
    uint64_t bytes[ALLOC_SIZE_CLASSES];
};

struct walk {
    const struct object_layout *layout;
    struct memory *memory;
    struct field helper;
    uint64_t alignment;
    GArray *found;
    taddr from, to; /* of the window */
    uint8_t window[WINDOW + HEADER];
    struct slot slots[SLOTS];
};

static void empty_slot(struct walk *walk, struct slot *slot)
{
    for (unsigned i = 0; slot->klass && i < ALLOC_SIZE_CLASSES; i++)
        if (slot->bytes[i])
            g_array_append_vals(walk->found, &(struct kind_bytes){{slot->klass, i}, slot->bytes[i]},
                                1);
    *slot = (struct slot){0};
}

static struct slot *slot_of(struct walk *walk, taddr klass)
{
    struct slot *slot = &walk->slots[klass % SLOTS];
    if (slot->klass != klass) {
        empty_slot(walk, slot);
        slot->klass = klass;
        slot->helper = memory_i32(walk->memory, klass + walk->helper.offset);
    }
    return slot;
}

/* A buffer ends in a reserve, so reading a header's worth past its last object is safe. */
static const uint8_t *header_at(struct walk *walk, taddr object, taddr end)
{
    if (object >= walk->to) {
        walk->from = object;
        walk->to = MIN(object + WINDOW, end);
        if (!memory_read(walk->memory, object, walk->window, walk->to - object + HEADER))
            return NULL;
    }
    return walk->window + (object - walk->from);
}

/* 0 if it makes no sense. */
static uint64_t size_of(const struct walk *walk, int32_t helper, const uint8_t *header)
{
    if (helper >= 0)
        return (uint64_t)helper & ~(walk->alignment - 1);
    uint32_t length, shift = (uint32_t)helper & 0xff, data = (uint32_t)helper >> 16 & 0xff;
    memcpy(&length, header + walk->layout->array_length, sizeof length);
    uint64_t size = shift <= 3 ? data + ((uint64_t)length << shift) : 0;
    return (size + walk->alignment - 1) & ~(walk->alignment - 1);
}

bool buffer_walk(const struct object_layout *layout, struct memory *memory, taddr start, taddr end,
                 GArray *found)
{
    g_autofree struct walk *walk = g_new0(struct walk, 1);
    walk->layout = layout;
    walk->memory = memory;
    walk->helper = tables_field(layout->vm->tables, "Klass::_layout_helper");
    walk->alignment = (uint32_t)hotspot_flag(layout->vm, memory, "ObjectAlignmentInBytes", 4, 8);
    walk->found = found;
    if (!walk->helper.exists || end - start > MAX_BUFFER)
        return false;

    taddr at = start;
    while (at < end && found->len < MAX_FOUND) {
        const uint8_t *header = header_at(walk, at, end);
        struct slot *slot = header ? slot_of(walk, header_klass(layout, header)) : NULL;
        uint64_t size = slot ? size_of(walk, slot->helper, header) : 0;
        if (size < sizeof(taddr) || size > end - at)
            return false;
        if (at > start)
            slot->bytes[alloc_size_class(size)] += size;
        at += size;
    }
    for (size_t i = 0; i < SLOTS; i++)
        empty_slot(walk, &walk->slots[i]);
    return at == end;
}
