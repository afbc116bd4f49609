// SPDX-License-Identifier: MIT
/* Follows the few instructions that build and drop frames. Of any other it need only know which
 * registers it may write. */
#include "isa/effect.h"

#include "isa/s390x/instruction.h"

enum {
    WORD = 8,
    GPRS = 16,
    NEW_FRAME = 11,
    LMG = 0xeb04,
    STMG = 0xeb24,
    LG = 0xe304,
    SGR = 0xb909,
};

static uint64_t bits_at(struct memory *memory, taddr pc, taddr end)
{
    uint8_t bytes[LONGEST_INSTRUCTION];
    size_t size = z_length(memory_u8(memory, pc));
    return size <= end - pc && memory_read(memory, pc, bytes, size) ? z_bits(bytes, size) : 0;
}

/* Of a format that has half of it at each end. */
static unsigned split_opcode(uint64_t bits)
{
    return z_field(bits, 0, 8) << 8 | z_field(bits, 40, 8);
}

static void add(struct effect *effect, enum move_kind kind, unsigned value, unsigned base,
                int32_t offset)
{
    effect->moves[effect->count++] = (struct move){kind, value, base, offset};
}

static void forget(struct effect *effect, regset written)
{
    for (unsigned number = 0; number < GPRS; number++)
        if (written >> number & 1)
            add(effect, MOVE_FORGET, number, number, 0);
}

/* The interpreter fills a new frame through r11, and may chain one through any register. */
static bool may_build_frame(const struct instruction *store)
{
    return store->base == REGISTER_SP || store->base == REGISTER_FP || store->base == NEW_FRAME ||
           store->displacement == 0;
}

/* A load into the base comes last. */
static void add_multiple(struct effect *effect, uint64_t bits, const struct instruction *access)
{
    bool loads = split_opcode(bits) == LMG;
    unsigned first = z_field(bits, 8, 4), count = (z_field(bits, 12, 4) - first) % GPRS + 1;
    for (int pass = 0; pass < 2 && access->base != GPR_NONE; pass++) {
        for (unsigned i = 0; i < count; i++) {
            unsigned number = (first + i) % GPRS;
            if ((number == access->base) == pass)
                add(effect, loads ? MOVE_LOAD : MOVE_STORE, number, access->base,
                    access->displacement + (int32_t)i * WORD);
        }
    }
}

/* False if no move says what it does. */
static bool add_move(struct effect *effect, const struct instruction *move)
{
    if (move->index != GPR_NONE)
        return false;
    if (move->stores && move->source != GPR_NONE && may_build_frame(move))
        add(effect, MOVE_STORE, move->source, move->base, move->displacement);
    else if (move->loads)
        add(effect, MOVE_LOAD, move->destination, move->base, move->displacement);
    else if (move->stores)
        return false;
    else if (move->source != GPR_NONE)
        add(effect, MOVE_COPY, move->destination, move->source, 0);
    else if (move->immediate == (int32_t)move->immediate)
        add(effect, MOVE_SET, move->destination, move->destination, (int32_t)move->immediate);
    else
        return false;
    return true;
}

static bool add_arithmetic(struct effect *effect, uint64_t bits, const struct instruction *sum)
{
    if (z_field(bits, 0, 16) == SGR)
        add(effect, MOVE_SUBTRACT, sum->destination, sum->source, 0);
    else if (sum->operation == OP_ADDRESS && sum->index == GPR_NONE)
        add(effect, MOVE_COPY, sum->destination, sum->base, sum->displacement);
    else if (sum->operation == OP_ADDRESS && sum->base == sum->destination && !sum->displacement)
        add(effect, MOVE_ADD, sum->destination, sum->index, 0);
    else
        return false;
    return true;
}

static void add_plain(struct effect *effect, uint64_t bits, const struct instruction *instruction)
{
    if (split_opcode(bits) == LMG || split_opcode(bits) == STMG) {
        add_multiple(effect, bits, instruction);
        return;
    }
    bool is_move = instruction->operation == OP_MOVE && instruction->width == WORD;
    if (is_move ? add_move(effect, instruction) : add_arithmetic(effect, bits, instruction))
        return;
    /* The decoder's guess is too wide for these: nothing that it does not know changes them. */
    regset spared = regset_of(REGISTER_SP) | regset_of(REGISTER_LINK);
    forget(effect, instruction->writes & ~(instruction->kills ? 0 : spared));
}

/* The instruction before tells whether it goes to a constant, or through memory. */
static void add_indirect_jump(struct effect *effect, struct memory *memory, taddr pc,
                              unsigned number)
{
    uint64_t before = bits_at(memory, pc - LONGEST_INSTRUCTION, pc);
    struct instruction last = z_decode(before, 0);
    bool sets_it = last.length == LONGEST_INSTRUCTION && last.destination == number;
    if (sets_it && last.has_immediate && !last.loads && last.operation != OP_ADDRESS)
        effect->control = CONTROL_JUMP;
    else if (!sets_it || split_opcode(before) != LG)
        effect->sets_pc = true;
}

bool effect_at(struct memory *memory, taddr pc, taddr end, struct effect *effect)
{
    uint8_t first;
    if (pc % HALFWORD || !memory_read(memory, pc, &first, 1) || z_length(first) > end - pc)
        return false;
    uint64_t bits = bits_at(memory, pc, end);
    struct instruction instruction = z_decode(bits, pc);
    *effect = (struct effect){
        .control = instruction.control,
        .next = pc + instruction.length,
        .is_padding = is_no_op(&instruction),
        .uses_sp = instruction.base == REGISTER_SP || instruction.destination == REGISTER_SP ||
                   instruction.source == REGISTER_SP,
        .restores_fp =
            instruction.loads && instruction.base == REGISTER_FP && instruction.displacement == 0,
    };
    bool is_conditional = instruction.reads & ALL_FLAGS && instruction.source != GPR_NONE;
    if (effect->control == CONTROL_JUMP || effect->control == CONTROL_BRANCH)
        effect->target = (taddr)instruction.immediate;
    if (effect->control == CONTROL_CALL)
        forget(effect, ~(regset)(CALLEE_SAVED | REGISTER_BIT(REGISTER_SP)));
    else if (effect->control == CONTROL_UNKNOWN && is_conditional)
        effect->control = CONTROL_BRANCH;
    else if (effect->control == CONTROL_UNKNOWN && instruction.source != GPR_NONE)
        add_indirect_jump(effect, memory, pc, instruction.source);
    else if (effect->control == CONTROL_RETURN)
        effect->sets_pc = true;
    else
        add_plain(effect, bits, &instruction);
    if (effect->sets_pc)
        add(effect, MOVE_COPY, REGISTER_PC, instruction.source, 0);
    return true;
}

bool outline_at(struct memory *memory, taddr pc, taddr end, struct outline *outline)
{
    struct effect effect;
    if (!effect_at(memory, pc, end, &effect))
        return false;
    *outline =
        (struct outline){effect.control, effect.next, effect.target, effect.is_padding, false};
    return true;
}

bool replay_return(struct replay *replay)
{
    cursor_pc(&replay->cursor) = replay->cursor.registers[REGISTER_LINK];
    replay->cursor.known &= ~REGISTER_BIT(REGISTER_PC);
    if (cursor_knows(&replay->cursor, REGISTER_LINK))
        replay->cursor.known |= REGISTER_BIT(REGISTER_PC);
    return cursor_knows(&replay->cursor, REGISTER_PC);
}
