// SPDX-License-Identifier: MIT
/*
 * Sites on IBM Z.
 *
 * A profile's address comes from the constants before the code. It is read there, and that load
 * stays in place. A body with a computed jump is left alone.
 */
#include "isa/analysis/cover.h"
#include "isa/isa.h"
#include "isa/s390x/instruction.h"
#include "isa/s390x/sequence.h"

enum {
    BRC_SIZE = 4,
    FRAME_LINKS = 16, /* the back chain and the return address */
};

/* Two bytes make any instruction of six a `brcl` that is never taken. Otherwise the edit is a `j`,
 * which reaches 64 KB. Neither may lie in a sequence, which the VM decodes. */
static bool encode_skip(const struct code *code, const struct node *node, uint32_t target,
                        struct edit *edit)
{
    const uint8_t *bytes = code->bytes + node->offset;
    int32_t distance = (int32_t)(target - node->offset), halfwords = distance / HALFWORD;
    if (distance == LONGEST_INSTRUCTION && node->instruction.length == distance)
        *edit = (struct edit){node->offset, HALFWORD, .edited = {0xc0, 0x04}};
    else
        *edit =
            (struct edit){node->offset, BRC_SIZE,
                          .edited = {0xa7, 0xf4, (uint8_t)(halfwords >> 8), (uint8_t)halfwords}};
    if (node->instruction.length != z_length(*bytes) || node->instruction.length < edit->size ||
        halfwords != (int16_t)halfwords ||
        (code->address + node->offset) % SMALLEST_PAGE + edit->size > SMALLEST_PAGE)
        return false;
    memcpy(edit->original, bytes, edit->size);
    return memcmp(edit->original, edit->edited, edit->size) != 0;
}

static bool is_sum(const struct instruction *instruction)
{
    return instruction->operation == OP_ADD || instruction->operation == OP_ADDRESS;
}

/* Counting only loads, adds, and stores the sum. Whatever else is done to the profile records a
 * value. */
static bool records_value(const struct node *nodes, int32_t at)
{
    const struct instruction *access = &nodes[at].instruction;
    if (access->operation != OP_MOVE)
        return !is_sum(access);
    return access->stores && !(at > 0 && is_sum(&nodes[at - 1].instruction));
}

static const struct machine machine = {
    .decode = z_sequence_decode,
    .encode_skip = encode_skip,
    .constant_at = z_sequence_constant,
    .records_value = records_value,
    .stack = GPR_R15,
    .thread = GPR_R8,
    .heap_base = GPR_NONE,
    .temporaries = 1U << GPR_R0 | 1U << GPR_R1,
    .stub_arguments = FRAME_LINKS,
};

static bool find_sites(const struct code *code, enum site_kind kinds, struct sites *sites)
{
    return cover_sites(&machine, code, kinds, sites);
}

const struct isa isa_s390x = {
    .constant_at = z_sequence_constant,
    .find_sites = find_sites,
    .reads_pool = true,
    .lacks_breakpoints = true,
};
