// SPDX-License-Identifier: MIT
#include "isa/aarch64/sequence.h"

#include "isa/aarch64/word.h"

enum {
    MAX_PARTS = 4, /* of a constant */
    MAX_ARGUMENTS = 2,
    UNROLLED = 8,
};

static const uint32_t br = 0xd61f0000, blr = 0xd63f0000; /* through x0 */

uint32_t word_at(const struct code *code, uint64_t offset)
{
    uint32_t word = 0;
    if (offset < code->size && code->size - offset >= WORD_SIZE)
        memcpy(&word, code->bytes + offset, sizeof word);
    return word;
}

static bool is_constant(const struct instruction *instruction)
{
    return instruction->operation == OP_MOVE && instruction->has_immediate;
}

/* Takes in the next word if that goes on with the constant: a movk, or the add after an adrp. */
static bool add_part(const struct code *code, uint32_t offset, struct instruction *constant)
{
    uint32_t word = word_at(code, offset + constant->length);
    uint32_t add_to_itself = 0x91000000 | constant->destination << 5 | constant->destination;
    uint64_t value =
        constant->width == 4 ? (uint32_t)constant->immediate : (taddr)constant->immediate;
    if (is_movk(word) && (word & 31) == constant->destination)
        value = wide_move_result(word, value);
    else if (is_adrp(word_at(code, offset)) && (word & 0xffc003ff) == add_to_itself)
        value += word >> 10 & 0xfff;
    else
        return false;
    constant->immediate = (int64_t)value;
    constant->width = 8;
    constant->length += WORD_SIZE;
    return true;
}

/* A jump or call through the constant that was just loaded is a direct one. */
static void add_transfer(const struct code *code, uint32_t offset, struct instruction *constant)
{
    uint32_t transfer = word_at(code, offset + constant->length) ^ constant->destination << 5;
    if (constant->width != 8 || (transfer != br && transfer != blr))
        return;
    constant->operation = OP_OTHER;
    constant->control = transfer == br ? CONTROL_JUMP : CONTROL_CALL;
    constant->writes |= regset_of(GPR_LR);
    constant->length += WORD_SIZE;
}

static struct instruction sequence_at(const struct code *code, uint32_t offset)
{
    uint32_t word = word_at(code, offset);
    struct instruction instruction = word_decode(word, code->address + offset);
    if (!(is_constant(&instruction) || is_adrp(word)) || instruction.destination >= GPR_SP)
        return instruction;
    for (unsigned parts = 1; parts < MAX_PARTS && add_part(code, offset, &instruction);)
        parts++;
    add_transfer(code, offset, &instruction);
    return instruction;
}

static bool sets_temporary(const struct instruction *instruction)
{
    return instruction->operation == OP_MOVE &&
           (instruction->destination == GPR_X8 || instruction->destination == GPR_X9);
}

/*
 * Some of the VM's routines take arguments in the assembler's temporaries, and a virtual call takes
 * its inline cache there, which the VM rewrites though no relocation is on it. Those are set just
 * before the call.
 */
static bool passes_argument(const struct code *code, const struct node *node)
{
    struct instruction next = node->instruction;
    uint32_t offset = node->offset;
    for (unsigned i = 0; i < MAX_ARGUMENTS && sets_temporary(&next); i++) {
        offset += next.length;
        next = sequence_at(code, offset);
    }
    return offset > node->offset && next.control == CONTROL_CALL;
}

/* `adr lr, place` and a jump to a routine are a call that comes back to that place. */
static bool add_jump_that_returns(const struct code *code, struct node *node)
{
    struct instruction jump = sequence_at(code, node->offset + WORD_SIZE);
    node->instruction.control = CONTROL_JUMP;
    node->instruction.writes = (ALL_GPRS & ~regset_of(GPR_X27)) | ALL_FLAGS;
    node->instruction.kills |= ALL_FLAGS;
    node->instruction.length += jump.length;
    node->marks = MARK_RELOCATED;
    return jump.control == CONTROL_JUMP && target_offset(code, &jump) >= code->size;
}

/*
 * Older releases clear an array with an unrolled loop, and enter that part of the way through:
 *
 *     adr x9, end; sub x9, x9, x8, lsl #2; br x9
 *     sub ...; 8 stores of zero
 *   end:
 *
 * To the analyses, that is a branch to the end.
 */
static bool enters_unrolled_loop(const struct code *code, uint32_t offset)
{
    const uint32_t start[] = {0x10000009 | (UNROLLED + 4) << 5, 0xcb080929, br | GPR_X9 << 5};
    for (unsigned i = 0; i < G_N_ELEMENTS(start); i++, offset += WORD_SIZE)
        if (word_at(code, offset) != start[i])
            return false;
    for (unsigned i = 1; i <= UNROLLED; i++)
        if ((word_at(code, offset + i * WORD_SIZE) & 0xffe00c1f) != 0xf800001f) /* stur xzr */
            return false;
    return true;
}

/* After any other computed jump, control might arrive in the middle of a site. */
bool sequence_decode(const struct code *code, struct node *node)
{
    if ((code->address + node->offset) % WORD_SIZE != 0)
        return false;
    node->instruction = sequence_at(code, node->offset);
    if (passes_argument(code, node))
        node->instruction.operation = OP_OTHER;
    if (is_adr(word_at(code, node->offset)) && node->instruction.destination == GPR_LR)
        return add_jump_that_returns(code, node);
    if (enters_unrolled_loop(code, node->offset)) {
        node->instruction.control = CONTROL_BRANCH;
        node->instruction.reads = regset_of(GPR_X8);
        node->instruction.length = 3 * WORD_SIZE;
    }
    return node->instruction.control != CONTROL_UNKNOWN;
}

taddr sequence_constant(const struct code *code, uint32_t offset)
{
    if (!is_wide_move(word_at(code, offset)))
        return 0;
    struct instruction instruction = sequence_at(code, offset);
    return is_constant(&instruction) ? (taddr)instruction.immediate : 0;
}
