// SPDX-License-Identifier: MIT
#include "isa/s390x/sequence.h"

#include "isa/s390x/instruction.h"

/* The first 16 bits of some instructions, with register 0. */
enum {
    IIHF = 0xc008,
    IILF = 0xc009,
    BRASL = 0xc005,
    LGRL = 0xc408,
    NOP = 0x0700,
};

enum {
    MAX_BEFORE_CALL = 5 /* instructions */
};

static uint64_t bits_at(const struct code *code, uint64_t offset)
{
    return offset < code->size ? z_bits(code->bytes + offset, code->size - offset) : 0;
}

static struct instruction single_at(const struct code *code, uint64_t offset)
{
    return z_decode(bits_at(code, offset), code->address + offset);
}

static bool is(uint64_t bits, unsigned opcode)
{
    return (z_field(bits, 0, 16) & 0xff0f) == opcode;
}

static void make_constant(struct instruction *out, uint64_t value)
{
    out->operation = OP_MOVE;
    out->immediate = (int64_t)value;
    out->width = sizeof value;
    out->reads = 0;
}

static void load_from_pool(const struct code *code, struct instruction *load)
{
    uint64_t value, below = code->address - (taddr)load->immediate;
    if (below < sizeof value || below > code->pool_size)
        return;
    memcpy(&value, code->pool + code->pool_size - below, sizeof value);
    make_constant(load, GUINT64_FROM_BE(value));
}

/* One instruction sets the upper half, and the next inserts the lower. */
static void add_lower_half(const struct code *code, uint64_t offset, struct instruction *upper)
{
    uint64_t next = bits_at(code, offset + upper->length);
    bool inserts = is(bits_at(code, offset), IIHF);
    if (!is(next, IILF) || z_field(next, 8, 4) != upper->destination ||
        !(inserts || (upper->operation == OP_MOVE && upper->width == 8 && upper->has_immediate)))
        return;
    uint64_t half = (uint64_t)upper->immediate >> (inserts ? 0 : 32);
    make_constant(upper, half << 32 | z_field(next, 16, 32));
    upper->length += LONGEST_INSTRUCTION;
}

static bool is_constant(const struct instruction *instruction)
{
    return instruction->operation == OP_MOVE && instruction->has_immediate &&
           instruction->destination != GPR_NONE;
}

/* A jump or call through the constant that was just loaded is a direct one. */
static void add_transfer(const struct code *code, uint64_t offset, struct instruction *constant)
{
    struct instruction next = single_at(code, offset + constant->length);
    bool jumps = next.control == CONTROL_UNKNOWN && !(next.reads & ALL_FLAGS);
    if (constant->width != 8 || next.source != constant->destination ||
        !(jumps || next.control == CONTROL_CALL))
        return;
    constant->operation = OP_OTHER;
    constant->control = jumps ? CONTROL_JUMP : CONTROL_CALL;
    constant->writes |= next.writes;
    constant->length += next.length;
}

static struct instruction sequence_at(const struct code *code, uint64_t offset)
{
    uint64_t bits = bits_at(code, offset);
    if (z_field(bits, 0, 16) == NOP && is(bits_at(code, offset + HALFWORD), BRASL)) {
        struct instruction call = single_at(code, offset + HALFWORD);
        call.length += HALFWORD;
        return call;
    }
    struct instruction instruction = single_at(code, offset);
    if (is(bits, LGRL))
        load_from_pool(code, &instruction);
    else
        add_lower_half(code, offset, &instruction);
    if (is_constant(&instruction))
        add_transfer(code, offset, &instruction);
    return instruction;
}

/* Some of the VM's routines take arguments in the assembler's temporaries. Only other arguments and
 * padding lie between those and the call. */
static bool passes_argument(const struct code *code, const struct node *node)
{
    struct instruction next = node->instruction;
    uint32_t offset = node->offset;
    for (unsigned i = 0; i < MAX_BEFORE_CALL && node->instruction.destination <= GPR_R1; i++) {
        next = sequence_at(code, offset += next.length);
        if (!is_no_op(&next) && (next.operation != OP_MOVE || next.stores))
            return next.control == CONTROL_CALL;
    }
    return false;
}

/* What the instructions in a range do together. False unless they run straight through it. */
static bool summarise(const struct code *code, uint64_t offset, uint8_t size,
                      struct instruction *all)
{
    *all = single_at(code, offset);
    all->operation = OP_OTHER;
    all->reads = all->writes = all->kills = all->length = 0;
    for (struct instruction next; all->length < size; all->length += next.length) {
        next = sequence_at(code, offset + all->length);
        if (next.control != CONTROL_NEXT || next.length > size - all->length)
            return false;
        all->reads |= next.reads & ~all->kills;
        all->writes |= next.writes;
        all->kills |= next.kills;
    }
    return true;
}

/*
 * Until a class or field is resolved, C1 covers the instructions that need it with a jump to a
 * stub:
 *
 *     the covered instructions, then perhaps a check
 *     5A (distance to the check) (bytes to skip) (bytes covered)
 *   stub:
 *     call the VM, which copies the instructions into place
 *     jump back to them
 *
 * No path leads past the jump yet, but one will. So the node stands for what is covered.
 */
static void look_through_cover(const struct code *code, struct node *node)
{
    enum {
        RECORD_SIZE = 4
    };
    uint64_t stub = target_offset(code, &node->instruction);
    if (node->instruction.control != CONTROL_JUMP ||
        node->instruction.length != LONGEST_INSTRUCTION || stub >= code->size || stub < RECORD_SIZE)
        return;

    const uint8_t *record = code->bytes + stub - RECORD_SIZE;
    uint8_t skipped = record[2], covered = record[3];
    struct instruction call = sequence_at(code, stub), back = single_at(code, stub + call.length);
    struct instruction hidden;
    if (record[0] == 0x5a && covered >= LONGEST_INSTRUCTION && call.control == CONTROL_CALL &&
        back.control == CONTROL_JUMP && target_offset(code, &back) == node->offset &&
        summarise(code, stub - skipped - covered, covered, &hidden)) {
        node->instruction = hidden;
        node->marks = MARK_MAY_FAULT;
    }
}

/* After a computed jump, control might arrive in the middle of a site. */
bool z_sequence_decode(const struct code *code, struct node *node)
{
    if ((code->address + node->offset) % HALFWORD != 0)
        return false;
    node->instruction = sequence_at(code, node->offset);
    if (passes_argument(code, node))
        node->instruction.operation = OP_OTHER;
    look_through_cover(code, node);
    return node->instruction.control != CONTROL_UNKNOWN;
}

taddr z_sequence_constant(const struct code *code, uint32_t offset)
{
    struct instruction instruction = sequence_at(code, offset);
    return is_constant(&instruction) ? (taddr)instruction.immediate : 0;
}
