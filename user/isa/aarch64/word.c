// SPDX-License-Identifier: MIT
/*
 * Capstone names an instruction and lists its operands. Its account of which registers and flags
 * are read and written is not used: version 4 has `cmp` write its first operand, for one. The table
 * here says that instead.
 *
 * An instruction that is not in the table is never skipped. It counts as reading the flags and
 * every register that it names. One that Capstone cannot decode reads all registers, but for the
 * atomic ones, which name three.
 */
#include "isa/aarch64/word.h"

#include <glib.h>

#include "isa/decoder.h"

enum {
    READS_FLAGS = 1 << 0,
    SETS_FLAGS = 1 << 1,
    ACCESSES = 1 << 2, /* a plain load or store */
};

static const struct form {
    const char *mnemonics; /* each between spaces */
    enum operation operation;
    unsigned outputs; /* the operands, from the first, that it replaces whole and does not read */
    unsigned traits;
    enum control control;
} forms[] = {
    {" ldr ldur ldrb ldurb ldrh ldurh ", OP_MOVE, 1, ACCESSES, CONTROL_NEXT},
    {" str stur strb sturb strh sturh ", OP_MOVE, 0, ACCESSES, CONTROL_NEXT},
    {" mov ", OP_MOVE, 1, 0, CONTROL_NEXT},
    {" add ", OP_ADD, 1, 0, CONTROL_NEXT},
    {" sub and orr eor lsl lsr sxtw ubfx ", OP_COMPUTE, 1, 0, CONTROL_NEXT},
    {" adds subs ands ", OP_COMPUTE, 1, SETS_FLAGS, CONTROL_NEXT},
    {" cmp cmn tst ", OP_COMPARE, 0, SETS_FLAGS, CONTROL_NEXT},
    {" csel ", OP_SELECT, 1, READS_FLAGS, CONTROL_NEXT},
    {" nop ", OP_NOTHING, 0, 0, CONTROL_NEXT},

    {" b ", OP_NOTHING, 0, 0, CONTROL_JUMP},
    {" b.eq b.ne b.hs b.lo b.mi b.pl b.vs b.vc b.hi b.ls b.ge b.lt b.gt b.le b.al b.nv ",
     OP_NOTHING, 0, READS_FLAGS, CONTROL_BRANCH},
    {" cbz cbnz tbz tbnz ", OP_NOTHING, 0, 0, CONTROL_BRANCH},
    {" bl blr ", OP_OTHER, 0, 0, CONTROL_CALL},
    {" ret ", OP_OTHER, 0, 0, CONTROL_RETURN},
    {" brk hlt dcps1 ", OP_OTHER, 0, 0, CONTROL_TRAP},

    /* No site has these. They are here so that what they overwrite is known to be dead. */
    {" adr adrp asr ror bic eon orn mvn neg mul mneg madd msub sdiv udiv smull umull smulh umulh "
     "sxtb sxth uxtb uxth sbfx sbfiz ubfiz clz rbit rev rev16 ldrsb ldrsh ldrsw ldursb ldursh "
     "ldursw ldar ldarb ldarh ldxr ldaxr stxr stlxr fmov fcvtzs fcvt scvtf fadd fsub fmul fdiv "
     "fneg fabs fsqrt ",
     OP_OTHER, 1, 0, CONTROL_NEXT},
    {" cset csetm cinc cinv cneg csinc csinv csneg ", OP_OTHER, 1, READS_FLAGS, CONTROL_NEXT},
    {" ldp ", OP_OTHER, 2, 0, CONTROL_NEXT},
    {" stp stlr stlrb stlrh prfm dmb isb ", OP_OTHER, 0, 0, CONTROL_NEXT},
    {" fcmp ", OP_OTHER, 0, SETS_FLAGS, CONTROL_NEXT},
};

static const struct instruction blank = {
    .length = WORD_SIZE,
    .destination = GPR_NONE,
    .source = GPR_NONE,
    .alternative = GPR_NONE,
    .base = GPR_NONE,
    .index = GPR_NONE,
};

static const struct form *form_of(const char *mnemonic)
{
    return decoder_find_form(mnemonic, forms, G_N_ELEMENTS(forms), sizeof *forms);
}

static uint8_t gpr_of(arm64_reg name)
{
    if (name >= ARM64_REG_X0 && name <= ARM64_REG_X28)
        return (uint8_t)(name - ARM64_REG_X0);
    if (name >= ARM64_REG_W0 && name <= ARM64_REG_W30)
        return (uint8_t)(name - ARM64_REG_W0);
    if (name == ARM64_REG_X29 || name == ARM64_REG_X30)
        return name == ARM64_REG_X30 ? GPR_LR : GPR_LR - 1;
    return name == ARM64_REG_SP || name == ARM64_REG_WSP ? GPR_SP : GPR_NONE;
}

static bool is_zero_register(const cs_arm64_op *operand)
{
    return operand->type == ARM64_OP_REG &&
           (operand->reg == ARM64_REG_XZR || operand->reg == ARM64_REG_WZR);
}

static uint8_t register_of(const cs_arm64_op *operand)
{
    return operand->type == ARM64_OP_REG ? gpr_of(operand->reg) : GPR_NONE;
}

static void add_operands(struct instruction *out, const cs_arm64 *detail, unsigned outputs)
{
    for (unsigned i = 0; i < detail->op_count; i++) {
        const cs_arm64_op *operand = &detail->operands[i];
        uint8_t gpr = register_of(operand);
        if (operand->type == ARM64_OP_MEM) {
            out->base = gpr_of(operand->mem.base);
            out->reads |= regset_of(out->base) | regset_of(gpr_of(operand->mem.index));
        } else if (operand->type == ARM64_OP_IMM) {
            out->has_immediate = true;
            out->immediate = operand->imm;
        } else if (i < outputs) {
            out->kills |= regset_of(gpr);
        } else {
            out->reads |= regset_of(gpr);
            *(out->source == GPR_NONE ? &out->source : &out->alternative) = gpr;
        }
        if (operand->type == ARM64_OP_REG && gpr == GPR_NONE && !is_zero_register(operand))
            out->operation = OP_OTHER;
    }
    out->writes = out->kills;
    out->destination = outputs ? register_of(&detail->operands[0]) : GPR_NONE;
}

/* False unless the operand adds its register's value times a scale, if that value is small. */
static bool set_index(struct instruction *out, arm64_reg index, const cs_arm64_op *operand)
{
    bool keeps_value = operand->ext == ARM64_EXT_INVALID || operand->ext == ARM64_EXT_UXTW ||
                       operand->ext == ARM64_EXT_SXTW || operand->ext == ARM64_EXT_UXTX ||
                       operand->ext == ARM64_EXT_SXTX;
    unsigned shift = operand->shift.type == ARM64_SFT_INVALID ? 0 : operand->shift.value;
    if (!keeps_value || shift > 3 || (shift && operand->shift.type != ARM64_SFT_LSL))
        return false;
    out->index = gpr_of(index);
    out->scale = (uint8_t)(1U << shift);
    return true;
}

/* A load into the zero register is there for its fault. */
static void add_access(struct instruction *out, uint32_t word, const cs_arm64 *detail, bool loads)
{
    const cs_arm64_op *place = &detail->operands[1];
    if (detail->op_count != 2 || place->type != ARM64_OP_MEM || detail->writeback ||
        (loads && out->destination == GPR_NONE) || !set_index(out, place->mem.index, place)) {
        out->operation = OP_OTHER;
        return;
    }
    out->loads = loads;
    out->stores = !loads;
    out->displacement = place->mem.disp;
    out->width = (uint8_t)(1U << (word >> 30));
}

/* There is no instruction to load an address but `add`. */
static void add_as_address(struct instruction *out, const cs_arm64 *detail)
{
    const cs_arm64_op *added = &detail->operands[2];
    if (added->type == ARM64_OP_IMM)
        out->displacement = (int32_t)(added->imm << added->shift.value);
    else if (!set_index(out, added->reg, added))
        return;
    out->operation = OP_ADDRESS;
    out->base = register_of(&detail->operands[1]);
}

/* Puts the special cases in the terms of the general ones. */
static void classify(struct instruction *out, const cs_insn *decoded)
{
    const cs_arm64 *detail = &decoded->detail->arm64;
    bool from_zero = detail->op_count > 1 && is_zero_register(&detail->operands[1]);
    if (out->operation == OP_ADD)
        add_as_address(out, detail);
    if (from_zero && out->has_immediate && g_str_equal(decoded->mnemonic, "orr"))
        out->operation = OP_MOVE;
    if (from_zero && g_str_equal(decoded->mnemonic, "mov"))
        out->has_immediate = true;
    if (g_str_equal(decoded->mnemonic, "dmb") && g_str_equal(decoded->op_str, "ishld"))
        out->operation = OP_FENCE;
    if (out->control == CONTROL_RETURN)
        out->reads |= regset_of(GPR_LR);
    if (out->control == CONTROL_CALL)
        out->writes |= regset_of(GPR_LR);
}

/* The group of branches, exceptions and system instructions. */
static bool may_branch(uint32_t word)
{
    return (word & 0x1c000000) == 0x14000000;
}

/* It may do anything to the registers that it names, or to all if those are not known. */
static struct instruction unknown(uint32_t word, regset named)
{
    bool is_system = (word & 0xffc00000) == 0xd5000000;
    struct instruction out = blank;
    out.reads = out.writes = named | ALL_FLAGS;
    if (word >> 16 == 0) /* udf */
        out.control = CONTROL_TRAP;
    else if (may_branch(word) && !is_system)
        out.control = CONTROL_UNKNOWN;
    return out;
}

static struct instruction described(uint32_t word, const cs_insn *decoded)
{
    const cs_arm64 *detail = &decoded->detail->arm64;
    const struct form *form = form_of(decoded->mnemonic);
    struct instruction out = blank;
    if (!form) {
        add_operands(&out, detail, 0);
        return unknown(word, may_branch(word) ? ALL_GPRS : out.reads);
    }

    out.operation = form->operation;
    out.control = form->control;
    out.width = word >> 31 ? 8 : 4;
    add_operands(&out, detail, form->outputs);
    if (form->traits & ACCESSES)
        add_access(&out, word, detail, form->outputs);
    if (out.operation == OP_OTHER) /* it may be written back */
        out.writes |= regset_of(out.base);
    out.reads |= form->traits & READS_FLAGS ? ALL_FLAGS : 0;
    out.kills |= form->traits & SETS_FLAGS ? ALL_FLAGS : 0;
    out.writes |= out.kills;
    classify(&out, decoded);
    return out;
}

static struct instruction decode_anew(uint64_t bits);
static struct decoder decoder = {CS_ARCH_ARM64, CS_MODE_ARM, .decode = decode_anew};

static struct instruction decode_anew(uint64_t bits)
{
    uint32_t word = (uint32_t)bits;
    const cs_insn *decoded = decoder_ask_capstone(&decoder, &word, sizeof word);
    return decoded ? described(word, decoded) : unknown(word, ALL_GPRS);
}

uint64_t wide_move_result(uint32_t word, uint64_t value)
{
    unsigned shift = (word >> 21 & 3) * 16;
    uint64_t part = (uint64_t)(word >> 5 & 0xffff) << shift;
    if (is_movk(word))
        value = (value & ~(UINT64_C(0xffff) << shift)) | part;
    else
        value = word >> 30 & 1 ? part : ~part;
    return word >> 31 ? value : (uint32_t)value;
}

/* The parts of addresses seldom recur, so these stay out of the cache. */
static struct instruction wide_move(uint32_t word)
{
    struct instruction out = blank;
    out.operation = OP_NOTHING;
    if ((word & 31) == 31)
        return out;
    out.operation = is_movk(word) ? OP_COMPUTE : OP_MOVE;
    out.destination = word & 31;
    out.writes = out.kills = regset_of(out.destination);
    out.reads = is_movk(word) ? out.writes : 0;
    out.width = word >> 31 ? 8 : 4;
    out.has_immediate = true;
    out.immediate = (int64_t)wide_move_result(word, 0);
    return out;
}

/* cas, swp, ldadd and their like, which Capstone 4 lacks. */
static bool is_atomic(uint32_t word)
{
    return (word & 0x3fa07c00) == 0x08a07c00 || (word & 0x3f208c00) == 0x38200000 ||
           (word & 0x3f20fc00) == 0x38208000;
}

static bool is_literal_load(uint32_t word)
{
    return (word & 0x3b000000) == 0x18000000;
}

struct instruction word_decode(uint32_t word, taddr address)
{
    if (is_wide_move(word))
        return wide_move(word);
    if (is_atomic(word))
        return unknown(word, regset_of(word & 31) | regset_of(word >> 5 & 31) |
                                 regset_of(word >> 16 & 31));

    struct instruction out = decoder_look_up(&decoder, word);
    bool jumps =
        out.control == CONTROL_JUMP || out.control == CONTROL_BRANCH || out.control == CONTROL_CALL;
    if (is_adrp(word))
        address &= ~UINT64_C(0xfff);
    if (out.has_immediate && (jumps || is_adr(word) || is_adrp(word) || is_literal_load(word)))
        out.immediate = (int64_t)((taddr)out.immediate + address);
    return out;
}
