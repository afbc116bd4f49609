// SPDX-License-Identifier: MIT
#include "isa/x86_64/instruction.h"

#include <Zydis/Zydis.h>

static uint8_t gpr_of(ZydisRegister reg)
{
    if (reg >= ZYDIS_REGISTER_RAX && reg <= ZYDIS_REGISTER_R15)
        return (uint8_t)(reg - ZYDIS_REGISTER_RAX);
    if (reg >= ZYDIS_REGISTER_EAX && reg <= ZYDIS_REGISTER_R15D)
        return (uint8_t)(reg - ZYDIS_REGISTER_EAX);
    if (reg >= ZYDIS_REGISTER_AL && reg <= ZYDIS_REGISTER_R15W)
        return gpr_of(ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, reg));
    return GPR_NONE;
}

static regset flags_of(ZydisAccessedFlagsMask mask)
{
    static const ZydisAccessedFlagsMask status[] = {ZYDIS_CPUFLAG_CF, ZYDIS_CPUFLAG_PF,
                                                    ZYDIS_CPUFLAG_AF, ZYDIS_CPUFLAG_ZF,
                                                    ZYDIS_CPUFLAG_SF, ZYDIS_CPUFLAG_OF};
    regset flags = 0;
    for (unsigned i = 0; mask && i < sizeof status / sizeof status[0]; i++)
        flags |= mask & status[i] ? UINT64_C(1) << (GPR_COUNT + i) : 0;
    return flags;
}

static enum operation operation_of(const ZydisDecodedInstruction *decoded)
{
    if (decoded->meta.category == ZYDIS_CATEGORY_CMOV)
        return OP_SELECT;
    switch (decoded->mnemonic) {
    case ZYDIS_MNEMONIC_MOV:
        return OP_MOVE;
    case ZYDIS_MNEMONIC_LEA:
        return OP_ADDRESS;
    case ZYDIS_MNEMONIC_ADD:
    case ZYDIS_MNEMONIC_INC:
        return OP_ADD;
    case ZYDIS_MNEMONIC_CMP:
    case ZYDIS_MNEMONIC_TEST:
        return OP_COMPARE;
    case ZYDIS_MNEMONIC_SUB:
    case ZYDIS_MNEMONIC_DEC:
    case ZYDIS_MNEMONIC_AND:
    case ZYDIS_MNEMONIC_OR:
    case ZYDIS_MNEMONIC_XOR:
    case ZYDIS_MNEMONIC_SHL:
    case ZYDIS_MNEMONIC_SHR:
    case ZYDIS_MNEMONIC_MOVSXD:
        return OP_COMPUTE;
    default:
        return OP_OTHER;
    }
}

static bool is_plain(const ZydisDecodedInstruction *decoded)
{
    switch (decoded->mnemonic) {
    case ZYDIS_MNEMONIC_MOVZX:
    case ZYDIS_MNEMONIC_MOVSX:
    case ZYDIS_MNEMONIC_BT:
    case ZYDIS_MNEMONIC_SAR:
    case ZYDIS_MNEMONIC_NOP:
        return true;
    default:
        return decoded->meta.category == ZYDIS_CATEGORY_SETCC ||
               decoded->meta.category == ZYDIS_CATEGORY_COND_BR ||
               operation_of(decoded) != OP_OTHER;
    }
}

static enum control control_of(const ZydisDecodedInstruction *decoded)
{
    bool direct = decoded->raw.imm[0].is_relative;
    switch (decoded->meta.category) {
    case ZYDIS_CATEGORY_COND_BR:
        return direct ? CONTROL_BRANCH : CONTROL_UNKNOWN;
    case ZYDIS_CATEGORY_UNCOND_BR:
        return direct ? CONTROL_JUMP : CONTROL_UNKNOWN;
    case ZYDIS_CATEGORY_CALL:
        return CONTROL_CALL;
    case ZYDIS_CATEGORY_RET:
        return CONTROL_RETURN;
    case ZYDIS_CATEGORY_INTERRUPT:
        return CONTROL_TRAP;
    default:
        return decoded->mnemonic == ZYDIS_MNEMONIC_HLT || decoded->mnemonic == ZYDIS_MNEMONIC_UD2
                   ? CONTROL_TRAP
                   : CONTROL_NEXT;
    }
}

static void add_register(struct instruction *out, const ZydisDecodedOperand *operand)
{
    uint8_t gpr = gpr_of(operand->reg.value);
    if (operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ)
        out->reads |= regset_of(gpr);
    if (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
        out->writes |= regset_of(gpr);
    if (operand->actions & ZYDIS_OPERAND_ACTION_WRITE && operand->size >= 32)
        out->kills |= regset_of(gpr);

    if (operand->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN)
        return;
    out->plain &= gpr != GPR_NONE;
    if (gpr == GPR_NONE)
        out->operation = OP_OTHER;
    else if (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
        out->destination = gpr;
    else
        out->source = gpr;
}

static void add_memory(struct instruction *out, const ZydisDecodedOperand *operand)
{
    out->base = gpr_of(operand->mem.base);
    out->index = gpr_of(operand->mem.index);
    out->relative = operand->mem.base == ZYDIS_REGISTER_RIP;
    out->scale = operand->mem.scale;
    out->displacement = (int32_t)operand->mem.disp.value;
    /* OpenJ9 0.49 reaches a far address through an index alone, whose encoding needs those zeros.
     * What it may rewrite is the load of the index. */
    if (operand->mem.base == ZYDIS_REGISTER_NONE && out->scale == 1 && !out->displacement) {
        out->base = out->index;
        out->index = GPR_NONE;
        out->wide = false;
    }
    out->reads |= regset_of(out->base) | regset_of(out->index);
    out->loads |= (operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ) != 0;
    out->stores |= (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0;
}

static void add_operand(struct instruction *out, const ZydisDecodedOperand *operand, taddr end)
{
    if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER) {
        add_register(out, operand);
    } else if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY) {
        add_memory(out, operand);
    } else if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
        out->has_immediate = true;
        out->immediate = (int64_t)(operand->imm.value.u + (operand->imm.is_relative ? end : 0));
    }
}

/* With a count of 0, these leave the flags alone. */
static bool may_have_no_count(const struct instruction *out, const ZydisDecodedInstruction *decoded)
{
    ZydisInstructionCategory category = decoded->meta.category;
    if (category == ZYDIS_CATEGORY_SHIFT)
        return !out->has_immediate || out->immediate % 32 == 0;
    return category == ZYDIS_CATEGORY_ROTATE || category == ZYDIS_CATEGORY_STRINGOP;
}

static void add_flags(struct instruction *out, const ZydisDecodedInstruction *decoded)
{
    const ZydisAccessedFlags *flags = decoded->cpu_flags;
    regset written = flags_of(flags->modified | flags->set_0 | flags->set_1 | flags->undefined);
    out->reads |= flags_of(flags->tested);
    out->writes |= written;
    if (!may_have_no_count(out, decoded))
        out->kills |= written;
}

/* Puts the special cases in the terms of the general ones. */
static void classify(struct instruction *out, const ZydisDecodedInstruction *decoded)
{
    bool zeroes = decoded->mnemonic == ZYDIS_MNEMONIC_XOR && out->width >= 4 &&
                  out->destination != GPR_NONE && out->destination == out->source;
    if (zeroes) {
        out->operation = OP_MOVE;
        out->reads = 0;
        out->source = GPR_NONE;
        out->has_immediate = true;
    }
    out->alternative = out->destination;
    if ((out->control == CONTROL_JUMP || out->control == CONTROL_BRANCH) && !out->writes)
        out->operation = OP_NOTHING;
    if (decoded->attributes & ZYDIS_ATTRIB_HAS_SEGMENT || decoded->address_width != 64) {
        out->operation = OP_OTHER;
        out->plain = false;
    }
}

bool instruction_decode(const uint8_t *bytes, size_t size, taddr address, struct instruction *out)
{
    ZydisDecoder decoder;
    ZydisDecoderContext context;
    ZydisDecodedInstruction decoded;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    if (ZYAN_FAILED(ZydisDecoderDecodeInstruction(&decoder, &context, bytes, size, &decoded)))
        return false;

    *out = (struct instruction){
        .length = decoded.length,
        .control = control_of(&decoded),
        .operation = operation_of(&decoded),
        .destination = GPR_NONE,
        .source = GPR_NONE,
        .base = GPR_NONE,
        .index = GPR_NONE,
        .width = decoded.operand_width / 8,
        .locked = (decoded.attributes & ZYDIS_ATTRIB_HAS_LOCK) != 0,
        .plain = is_plain(&decoded),
        .wide = decoded.raw.disp.size == 32,
    };
    if (decoded.mnemonic == ZYDIS_MNEMONIC_NOP) {
        out->operation = OP_NOTHING;
        return true;
    }

    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    if (ZYAN_FAILED(ZydisDecoderDecodeOperands(&decoder, &context, &decoded, operands,
                                               decoded.operand_count)))
        return false;
    for (unsigned i = 0; i < decoded.operand_count; i++)
        add_operand(out, &operands[i], address + decoded.length);
    add_flags(out, &decoded);
    classify(out, &decoded);
    return true;
}
