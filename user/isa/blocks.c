// SPDX-License-Identifier: MIT
#include "isa/blocks.h"

#include "isa/effect.h"

enum {
    MAX_CODE_SIZE = 1 << 20,
    NO_TARGET = INT32_MAX,
};

/* What is known of one byte of the code. */
struct byte {
    uint32_t target;
    uint8_t length; /* of the instruction that it starts, or 0 */
    uint8_t control;
    bool is_inside : 1, starts_block : 1, is_padding : 1, pops : 1;
};

struct decoding {
    struct memory *memory;
    taddr start;
    uint32_t size;
    struct byte *bytes;
    GArray *todo; /* offsets */
};

static bool goes_on(enum control control)
{
    return control == CONTROL_NEXT || control == CONTROL_BRANCH || control == CONTROL_CALL;
}

static bool is_free(const struct decoding *decoding, uint32_t offset)
{
    return offset < decoding->size && !decoding->bytes[offset].length &&
           !decoding->bytes[offset].is_inside;
}

static bool decode(const struct decoding *decoding, uint32_t offset, struct outline *outline)
{
    return outline_at(decoding->memory, decoding->start + offset, decoding->start + decoding->size,
                      outline);
}

/* False if the instruction would overlap another. */
static bool claim(struct decoding *decoding, uint32_t offset, const struct outline *outline)
{
    uint32_t next = (uint32_t)(outline->next - decoding->start);
    for (uint32_t at = offset + 1; at < next; at++)
        if (!is_free(decoding, at))
            return false;
    for (uint32_t at = offset + 1; at < next; at++)
        decoding->bytes[at].is_inside = true;

    struct byte *first = &decoding->bytes[offset];
    bool jumps = (outline->control == CONTROL_BRANCH || outline->control == CONTROL_JUMP) &&
                 outline->target - decoding->start < decoding->size;
    first->length = (uint8_t)(next - offset);
    first->control = outline->control;
    first->is_padding = outline->is_padding;
    first->pops = outline->pops;
    first->target = jumps ? (uint32_t)(outline->target - decoding->start) : NO_TARGET;
    if (jumps) {
        decoding->bytes[first->target].starts_block = true;
        g_array_append_val(decoding->todo, first->target);
    }
    decoding->bytes[next].starts_block |= outline->control != CONTROL_NEXT;
    return true;
}

static void decode_reachable(struct decoding *decoding)
{
    struct outline outline;
    for (guint i = 0; i < decoding->todo->len; i++) {
        uint32_t offset = g_array_index(decoding->todo, uint32_t, i);
        while (is_free(decoding, offset) && decode(decoding, offset, &outline) &&
               claim(decoding, offset, &outline) && goes_on(outline.control))
            offset += decoding->bytes[offset].length;
    }
    g_array_set_size(decoding->todo, 0);
}

/* The cases of a jump table, and code that the VM has yet to link, are not reached by any jump. */
static void decode_gaps(struct decoding *decoding)
{
    struct outline outline;
    for (uint32_t offset = 0; offset < decoding->size; offset++) {
        if (!is_free(decoding, offset) || !decode(decoding, offset, &outline))
            continue;
        if (outline.is_padding) {
            offset = (uint32_t)(outline.next - decoding->start) - 1;
            continue;
        }
        decoding->bytes[offset].starts_block = true;
        g_array_append_val(decoding->todo, offset);
        decode_reachable(decoding);
    }
}

/* Fills `targets` with the offset that each block jumps to. */
static GArray *list_blocks(const struct decoding *decoding, GArray *targets)
{
    GArray *blocks = g_array_new(FALSE, FALSE, sizeof(struct block));
    for (uint32_t offset = 0; offset < decoding->size;) {
        const struct byte *last = &decoding->bytes[offset];
        if (!last->length) {
            offset++;
            continue;
        }
        struct block block = {offset,
                              NO_BLOCK,
                              NO_BLOCK,
                              NO_BLOCK,
                              .first_length = last->length,
                              .is_padding = last->is_padding,
                              .pops = last->pops};
        while (last[last->length].length && !last[last->length].starts_block) {
            last += last->length;
            block.is_padding &= last->is_padding;
            block.pops |= last->pops;
        }
        block.control = last->control;
        block.last_length = last->length;
        block.falls_through = goes_on(last->control) && last[last->length].length;
        g_array_append_val(blocks, block);
        g_array_append_val(targets, last->target);
        offset = (uint32_t)(last - decoding->bytes) + last->length;
    }
    return blocks;
}

uint16_t blocks_at(const GArray *blocks, uint32_t offset)
{
    guint low = 0, high = blocks->len;
    while (high - low > 1) {
        guint middle = low + (high - low) / 2;
        if (g_array_index(blocks, struct block, middle).start <= offset)
            low = middle;
        else
            high = middle;
    }
    return (uint16_t)low;
}

/* Code that lies out of line comes back too, but by a plain jump. */
static bool heads_loop(const struct block *all, uint16_t index)
{
    for (uint16_t from = all[index].jumper; from != NO_BLOCK; from = all[from].co_jumper)
        if (from >= index && all[from].control == CONTROL_BRANCH)
            return true;
    return false;
}

enum arrival blocks_arrival(const GArray *blocks, uint32_t offset)
{
    const struct block *all = &g_array_index(blocks, struct block, 0);
    uint16_t index = blocks_at(blocks, offset);
    if (offset > all[index].start)
        return ARRIVAL_IN_ORDER;
    if (index == 0 || !all[index - 1].falls_through)
        return ARRIVAL_BY_JUMP;
    if (all[index].jumper == NO_BLOCK)
        return ARRIVAL_IN_ORDER;
    bool follows_work = all[index - 1].control == CONTROL_NEXT && !all[index - 1].is_padding;
    return follows_work && !heads_loop(all, index) ? ARRIVAL_EITHER : ARRIVAL_BY_JUMP;
}

static void link_jumps(GArray *blocks, const GArray *targets)
{
    for (guint i = 0; i < blocks->len; i++) {
        uint32_t offset = g_array_index(targets, uint32_t, i);
        uint16_t index = offset == NO_TARGET ? 0 : blocks_at(blocks, offset);
        struct block *from = &g_array_index(blocks, struct block, i);
        struct block *to = &g_array_index(blocks, struct block, index);
        if (to->start != offset)
            continue;
        from->target = index;
        from->co_jumper = to->jumper;
        to->jumper = (uint16_t)i;
    }
}

GArray *blocks_find(struct memory *memory, taddr start, taddr end, const GArray *starts)
{
    if (end - start > MAX_CODE_SIZE)
        return NULL;
    g_autofree struct byte *bytes = g_new0(struct byte, end - start + 1);
    g_autoptr(GArray) todo = g_array_copy((GArray *)starts);
    struct decoding decoding = {memory, start, (uint32_t)(end - start), bytes, todo};
    for (guint i = 0; i < starts->len; i++)
        bytes[MIN(g_array_index(starts, uint32_t, i), decoding.size)].starts_block = true;
    decode_reachable(&decoding);
    decode_gaps(&decoding);

    g_autoptr(GArray) targets = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    g_autoptr(GArray) blocks = list_blocks(&decoding, targets);
    if (blocks->len == 0 || blocks->len >= NO_BLOCK)
        return NULL;
    link_jumps(blocks, targets);
    return g_steal_pointer(&blocks);
}
