// SPDX-License-Identifier: MIT
/* Sites on x86-64. */
#include "isa/analysis/cover.h"
#include "isa/isa.h"
#include "isa/x86_64/encode.h"
#include "isa/x86_64/increments.h"
#include "isa/x86_64/instruction.h"

static bool decode_at(const struct code *code, uint64_t offset, struct instruction *instruction)
{
    return offset < code->size && instruction_decode(code->bytes + offset, code->size - offset,
                                                     code->address + offset, instruction);
}

/*
 * Until a class or field is resolved, C1 covers the instruction that needs it with a jump to a
 * stub:
 *
 *     the covered instruction, then perhaps a check
 *     B8 00 (distance to the check) (bytes to skip) (bytes covered)
 *   stub:
 *     call the VM, which copies the instruction into place
 *     jump back to it
 *
 * No path leads past the jump yet, but one will. So the node stands for the covered instruction.
 */
static void look_through_cover(const struct code *code, struct node *node)
{
    enum {
        RECORD_SIZE = 5,
        JUMP_SIZE = 5
    };
    uint64_t stub = target_offset(code, &node->instruction);
    if (node->instruction.control != CONTROL_JUMP || node->instruction.length != JUMP_SIZE ||
        stub >= code->size || stub < RECORD_SIZE)
        return;

    const uint8_t *record = code->bytes + stub - RECORD_SIZE;
    uint8_t skipped = record[3], covered = record[4];
    struct instruction call, back, hidden;
    if (record[0] == 0xb8 && record[1] == 0 && covered >= JUMP_SIZE &&
        decode_at(code, stub, &call) && call.control == CONTROL_CALL &&
        decode_at(code, stub + call.length, &back) && back.control == CONTROL_JUMP &&
        target_offset(code, &back) == node->offset &&
        decode_at(code, stub - skipped - covered, &hidden) && hidden.control == CONTROL_NEXT) {
        node->instruction = hidden;
        node->instruction.length = covered;
        node->instruction.operation = OP_OTHER;
        node->marks = MARK_MAY_FAULT;
    }
}

static bool decode(const struct code *code, struct node *node)
{
    if (!decode_at(code, node->offset, &node->instruction))
        return false;
    look_through_cover(code, node);
    return true;
}

static taddr constant_at(const struct code *code, uint32_t offset)
{
    /* REX.W B8+r imm64: only this form loads metadata. */
    taddr constant = 0;
    if (code->size >= 10 && offset <= code->size - 10 && (code->bytes[offset] & 0xfe) == 0x48 &&
        (code->bytes[offset + 1] & 0xf8) == 0xb8)
        memcpy(&constant, code->bytes + offset + 2, sizeof constant);
    return constant;
}

/* Counting only loads, adds and stores. Whatever else is done to the profile records a value. */
static bool records_value(const struct node *nodes, int32_t at)
{
    const struct instruction *instruction = &nodes[at].instruction;
    return instruction->operation == OP_COMPARE || instruction->operation == OP_COMPUTE ||
           (instruction->operation == OP_MOVE && instruction->source == GPR_R10);
}

static const struct machine machine = {
    .decode = decode,
    .encode_skip = encode_skip,
    .constant_at = constant_at,
    .records_value = records_value,
    .stack = GPR_RSP,
    .thread = GPR_R15,
    .heap_base = GPR_R12,
    .temporaries = 1U << GPR_R10,
};

static bool find_sites(const struct code *code, enum site_kind kinds, struct sites *sites)
{
    return cover_sites(&machine, code, kinds, sites);
}

const struct isa isa_x86_64 = {
    .constant_at = constant_at,
    .find_sites = find_sites,
    .find_increments = increments_find,
};
