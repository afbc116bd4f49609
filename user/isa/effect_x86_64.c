// SPDX-License-Identifier: MIT
#include "isa/effect.h"

#include <Zydis/Zydis.h>
#include <glib.h>

enum {
    WORD = sizeof(uint64_t),
    NO_REGISTER = -1,
    POP_RBP = 0x5d,
};

/* Of the 64-bit register that holds `name`. */
static int number_of(ZydisRegister name)
{
    static const int8_t numbers[] = {0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15};
    ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name);
    bool is_general = whole >= ZYDIS_REGISTER_RAX && whole <= ZYDIS_REGISTER_R15;
    return is_general ? numbers[whole - ZYDIS_REGISTER_RAX] : NO_REGISTER;
}

static int whole_register(const ZydisDecodedOperand *operand)
{
    bool is_whole = operand->type == ZYDIS_OPERAND_TYPE_REGISTER && operand->size == 64;
    return is_whole ? number_of(operand->reg.value) : NO_REGISTER;
}

/* The base of a memory operand that has only a base and a displacement. */
static int plain_base(const ZydisDecodedOperand *operand)
{
    bool is_plain =
        operand->type == ZYDIS_OPERAND_TYPE_MEMORY && operand->mem.index == ZYDIS_REGISTER_NONE;
    return is_plain ? number_of(operand->mem.base) : NO_REGISTER;
}

static int stack_base(const ZydisDecodedOperand *operand)
{
    int base = plain_base(operand);
    return base == REGISTER_SP || base == REGISTER_FP ? base : NO_REGISTER;
}

/* False, adding nothing, if either register is missing. */
static bool add(struct effect *effect, enum move_kind kind, int value, int base, int64_t offset)
{
    if (value == NO_REGISTER || base == NO_REGISTER || effect->count == MAX_EFFECT_MOVES)
        return false;
    effect->moves[effect->count++] = (struct move){kind, value, base, (int32_t)offset};
    effect->restores_fp |= kind == MOVE_LOAD && value == REGISTER_FP;
    return true;
}

static void forget(struct effect *effect, int number)
{
    add(effect, MOVE_FORGET, number, number, 0);
}

static void push(struct effect *effect, int number)
{
    if (number == NO_REGISTER)
        forget(effect, number = REGISTER_SCRATCH);
    add(effect, MOVE_STORE, number, REGISTER_SP, -WORD);
    add(effect, MOVE_COPY, REGISTER_SP, REGISTER_SP, -WORD);
}

static void pop(struct effect *effect, int number)
{
    add(effect, MOVE_COPY, REGISTER_SP, REGISTER_SP, WORD);
    add(effect, MOVE_LOAD, number, REGISTER_SP, -WORD);
}

/* False unless it is one of the few instructions whose result is followed. */
static bool add_known(struct effect *effect, ZydisMnemonic mnemonic,
                      const ZydisDecodedOperand *first, const ZydisDecodedOperand *second)
{
    int to = whole_register(first), from = whole_register(second);
    bool has_constant = second->type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
    switch (mnemonic) {
    case ZYDIS_MNEMONIC_PUSH:
    case ZYDIS_MNEMONIC_PUSHFQ:
        push(effect, mnemonic == ZYDIS_MNEMONIC_PUSH ? to : NO_REGISTER);
        return true;
    case ZYDIS_MNEMONIC_POP:
    case ZYDIS_MNEMONIC_POPFQ:
        pop(effect, mnemonic == ZYDIS_MNEMONIC_POP ? to : NO_REGISTER);
        return true;
    case ZYDIS_MNEMONIC_LEAVE:
        add(effect, MOVE_COPY, REGISTER_SP, REGISTER_FP, 0);
        pop(effect, REGISTER_FP);
        return true;
    case ZYDIS_MNEMONIC_MOV:
        return add(effect, MOVE_COPY, to, from, 0) ||
               add(effect, MOVE_LOAD, to, stack_base(second), second->mem.disp.value) ||
               add(effect, MOVE_STORE, from, stack_base(first), first->mem.disp.value);
    case ZYDIS_MNEMONIC_LEA:
        return add(effect, MOVE_COPY, to, plain_base(second), second->mem.disp.value);
    case ZYDIS_MNEMONIC_ADD:
        return has_constant && add(effect, MOVE_COPY, to, to, second->imm.value.s);
    case ZYDIS_MNEMONIC_SUB:
        return has_constant && add(effect, MOVE_COPY, to, to, -second->imm.value.s);
    case ZYDIS_MNEMONIC_AND:
        return has_constant && add(effect, MOVE_MASK, to, to, second->imm.value.s);
    default:
        return false;
    }
}

static void add_unknown(struct effect *effect, const ZydisDecodedOperand *operands, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (operands[i].type == ZYDIS_OPERAND_TYPE_REGISTER &&
            operands[i].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
            forget(effect, number_of(operands[i].reg.value));
}

static void add_call(struct effect *effect)
{
    for (int number = 0; number < REGISTER_PC; number++)
        if (number != REGISTER_SP && !(CALLEE_SAVED >> number & 1))
            forget(effect, number);
}

static enum control control_of(const ZydisDecodedInstruction *instruction, bool is_direct)
{
    ZydisMnemonic mnemonic = instruction->mnemonic;
    if (mnemonic == ZYDIS_MNEMONIC_HLT || mnemonic == ZYDIS_MNEMONIC_INT3 ||
        mnemonic == ZYDIS_MNEMONIC_UD2)
        return CONTROL_TRAP;
    if (mnemonic == ZYDIS_MNEMONIC_JMP)
        return is_direct ? CONTROL_JUMP : CONTROL_UNKNOWN;
    if (mnemonic == ZYDIS_MNEMONIC_CALL)
        return CONTROL_CALL;
    if (mnemonic == ZYDIS_MNEMONIC_RET)
        return CONTROL_RETURN;
    return instruction->meta.category == ZYDIS_CATEGORY_COND_BR && is_direct ? CONTROL_BRANCH
                                                                             : CONTROL_NEXT;
}

static bool uses_sp(const ZydisDecodedOperand *operands, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (whole_register(&operands[i]) == REGISTER_SP || plain_base(&operands[i]) == REGISTER_SP)
            return true;
    return false;
}

static bool decode(const uint8_t *bytes, size_t size, taddr address, struct effect *effect)
{
    ZydisDecoder decoder;
    ZydisDecodedInstruction instruction;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT] = {0};
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    if (!ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, bytes, size, &instruction, operands)))
        return false;

    bool is_direct = operands[0].type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
    *effect = (struct effect){
        .control = control_of(&instruction, is_direct),
        .next = address + instruction.length,
        .target = address + instruction.length + (is_direct ? operands[0].imm.value.u : 0),
        .is_padding = instruction.mnemonic == ZYDIS_MNEMONIC_NOP,
        .uses_sp = uses_sp(operands, instruction.operand_count),
    };
    if (effect->control == CONTROL_CALL) {
        add_call(effect);
    } else if (effect->control == CONTROL_RETURN) {
        pop(effect, REGISTER_PC);
        effect->sets_pc = true;
    } else if (effect->control == CONTROL_UNKNOWN) {
        effect->sets_pc = add(effect, MOVE_COPY, REGISTER_PC, whole_register(&operands[0]), 0);
    } else if (!add_known(effect, instruction.mnemonic, &operands[0], &operands[1])) {
        add_unknown(effect, operands, instruction.operand_count);
    }
    return true;
}

bool effect_at(struct memory *memory, taddr pc, taddr end, struct effect *effect)
{
    uint8_t bytes[ZYDIS_MAX_INSTRUCTION_LENGTH];
    size_t size = MIN(sizeof bytes, end - pc);
    return memory_read(memory, pc, bytes, size) && decode(bytes, size, pc, effect);
}

bool outline_at(struct memory *memory, taddr pc, taddr end, struct outline *outline)
{
    uint8_t bytes[ZYDIS_MAX_INSTRUCTION_LENGTH];
    size_t size = MIN(sizeof bytes, end - pc);
    ZydisDecoder decoder;
    ZydisDecodedInstruction instruction;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    ZydisDecoderEnableMode(&decoder, ZYDIS_DECODER_MODE_MINIMAL, ZYAN_TRUE);
    if (!memory_read(memory, pc, bytes, size) ||
        !ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder, NULL, bytes, size, &instruction)))
        return false;
    *outline = (struct outline){
        .control = control_of(&instruction, instruction.raw.imm[0].is_relative),
        .next = pc + instruction.length,
        .target = pc + instruction.length + instruction.raw.imm[0].value.u,
        .is_padding = instruction.mnemonic == ZYDIS_MNEMONIC_NOP,
        .pops = instruction.mnemonic == ZYDIS_MNEMONIC_POP && bytes[0] != POP_RBP,
    };
    return true;
}

bool replay_return(struct replay *replay)
{
    struct cursor *cursor = &replay->cursor;
    bool known = cursor_knows(cursor, REGISTER_SP) &&
                 replay_word(replay, cursor_sp(cursor), &cursor_pc(cursor));
    cursor_sp(cursor) += WORD;
    cursor->known = (cursor->known & ~REGISTER_BIT(REGISTER_PC)) | (register_set)known
                                                                       << REGISTER_PC;
    return known;
}
