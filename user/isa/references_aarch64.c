// SPDX-License-Identifier: MIT
#include <string.h>

#include "isa/references.h"

enum {
    WORD = sizeof(uint32_t),
    PAGE_BITS = 12,
    REACH = 16, /* instructions from an adrp to the one that completes the address */
};

static uint32_t word_at(const uint8_t *code, size_t at)
{
    uint32_t word;
    memcpy(&word, code + at, sizeof word);
    return word;
}

static taddr extend(uint64_t value, unsigned bits)
{
    return (taddr)((int64_t)(value << (64 - bits)) >> (64 - bits));
}

/* A 64-bit add of, or load from, the offset in a page that `base` holds. */
static bool completes(uint32_t word, uint32_t base, taddr offset)
{
    uint32_t operation = word & 0xffc00000, immediate = word >> 10 & 0xfff;
    return (word >> 5 & 31) == base && ((operation == 0x91000000 && immediate == offset) ||
                                        (operation == 0xf9400000 && immediate * 8UL == offset));
}

static bool refers(const uint8_t *code, size_t size, size_t at, taddr pc, taddr target)
{
    uint32_t word = word_at(code, at);
    if ((word & 0x7c000000) == 0x14000000) /* b, bl */
        return pc + extend(word, 26) * WORD == target;
    taddr pages = extend((word >> 5 & 0x7ffff) << 2 | (word >> 29 & 3), 21);
    if ((word & 0x9f000000) != 0x90000000 || (pc >> PAGE_BITS) + pages != target >> PAGE_BITS)
        return false;
    for (size_t next = at + WORD; next + WORD <= MIN(size, at + (size_t)REACH * WORD); next += WORD)
        if (completes(word_at(code, next), word & 31, target % (1 << PAGE_BITS)))
            return true;
    return false;
}

void references_find(const uint8_t *code, size_t size, taddr start, taddr target, GArray *places)
{
    for (size_t at = 0; at + WORD <= size; at += WORD)
        if (refers(code, size, at, start + at, target))
            g_array_append_vals(places, &(taddr){start + at}, 1);
}

/* The kernel steps over a landing pad as it does over most instructions. */
taddr probe_point(G_GNUC_UNUSED struct memory *memory, taddr function)
{
    return function;
}
