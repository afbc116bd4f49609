// SPDX-License-Identifier: MIT
#include "isa/x86_64/encode.h"

/* The start of a no-op of each length. The old bytes that follow serve as its displacement.
 * The usual one of 8 bytes is avoided: HotSpot puts it after calls, and takes an address from it.
 */
static const struct {
    uint8_t size;
    uint8_t bytes[MAX_EDIT_SIZE];
} no_ops[] = {
    [2] = {2, {0x66, 0x90}},
    [3] = {3, {0x0f, 0x1f, 0x00}},
    [4] = {3, {0x0f, 0x1f, 0x40}},
    [5] = {4, {0x0f, 0x1f, 0x44, 0x00}},
    [6] = {5, {0x66, 0x0f, 0x1f, 0x44, 0x00}},
    [7] = {3, {0x0f, 0x1f, 0x80}},
    [8] = {4, {0x0f, 0x1f, 0x84, 0x20}},
    [9] = {5, {0x66, 0x0f, 0x1f, 0x84, 0x00}},
};

static void encode_no_op(unsigned length, struct edit *edit)
{
    edit->size = no_ops[length].size;
    memcpy(edit->edited, no_ops[length].bytes, edit->size);
}

static void encode_jump(int64_t distance, struct edit *edit)
{
    bool near = distance - 2 >= INT8_MIN && distance - 2 <= INT8_MAX;
    edit->size = near ? 2 : 5;
    edit->edited[0] = near ? 0xeb : 0xe9;
    uint32_t displacement = (uint32_t)(distance - edit->size);
    for (unsigned i = 1; i < edit->size; i++, displacement >>= 8)
        edit->edited[i] = (uint8_t)displacement;
}

static bool fits(const struct code *code, const struct node *node, const struct edit *edit)
{
    return edit->size > 0 && edit->size <= node->instruction.length &&
           (code->address + node->offset) % SMALLEST_PAGE + edit->size <= SMALLEST_PAGE;
}

bool encode_skip(const struct code *code, const struct node *node, uint32_t target,
                 struct edit *edit)
{
    unsigned length = node->instruction.length;
    *edit = (struct edit){.offset = node->offset};
    if (target == node->offset + length && length < G_N_ELEMENTS(no_ops))
        encode_no_op(length, edit);
    if (!fits(code, node, edit)) {
        memset(edit->edited, 0, sizeof edit->edited);
        encode_jump((int64_t)target - node->offset, edit);
    }
    if (!fits(code, node, edit))
        return false;
    memcpy(edit->original, code->bytes + node->offset, edit->size);
    return true;
}
