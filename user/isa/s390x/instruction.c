// SPDX-License-Identifier: MIT
/*
 * Capstone names an instruction and lists its operands. The table here says what it does to them.
 *
 * An instruction that is not in the table is never skipped.
 */
#include "isa/s390x/instruction.h"

#include <glib.h>

#include "isa/decoder.h"
#include "isa/s390x/branch.h"

/* What it does to its first operand. It reads any others. */
enum use {
    READS = 1,
    REPLACES = 2,
    CHANGES = READS | REPLACES,
};

enum {
    SETS_FLAGS = 1 << 0,
    NO_ACCESS = 1 << 1, /* its operand of that form is an address, or a shift */
    RELATIVE = 1 << 2,
    UNSIGNED = 1 << 3,
};

static const struct form {
    const char *mnemonics; /* each between spaces */
    enum operation operation;
    enum use use;
    uint8_t width, traits, shift; /* the last is that of its constant */
} forms[] = {
    {" lgr lg lghi lgfi stg mvghi ", OP_MOVE, REPLACES, .width = 8},
    {" lr l ly lhi llgf lgf st sty mvhi ", OP_MOVE, REPLACES, .width = 4},
    {" lh lhy lgh llh llgh sth sthy mvhhi ", OP_MOVE, REPLACES, .width = 2},
    {" lb lgb llc llgc stc stcy mvi mviy ", OP_MOVE, REPLACES, .width = 1},
    {" ltgr ltg ", OP_MOVE, REPLACES, .width = 8, SETS_FLAGS},
    {" ltr lt ltgf ", OP_MOVE, REPLACES, .width = 4, SETS_FLAGS},
    {" llill llilf ", OP_MOVE, REPLACES, .width = 8, UNSIGNED},
    {" llilh ", OP_MOVE, REPLACES, .width = 8, UNSIGNED, 16},
    {" llihl llihf ", OP_MOVE, REPLACES, .width = 8, UNSIGNED, 32},
    {" llihh ", OP_MOVE, REPLACES, .width = 8, UNSIGNED, 48},
    {" larl ", OP_MOVE, REPLACES, .width = 8, RELATIVE},
    {" la lay ", OP_ADDRESS, REPLACES, .width = 8, NO_ACCESS},
    {" agsi algsi aghi agfi agr algr ag ", OP_ADD, CHANGES, .width = 8, SETS_FLAGS},
    {" asi alsi ahi afi ar a ay ", OP_ADD, CHANGES, .width = 4, SETS_FLAGS},
    {" aghik agrk ", OP_ADD, REPLACES, .width = 8, SETS_FLAGS},
    {" ahik ark ", OP_ADD, REPLACES, .width = 4, SETS_FLAGS},
    {" sgr algfi aih ngr ogr xgr ng og xg nihf oihf risbg ", OP_COMPUTE, CHANGES, .width = 8,
     SETS_FLAGS},
    {" alfi sr nr or xr n o x nill nilh nilf oill oilh oilf xilf ", OP_COMPUTE, CHANGES, .width = 4,
     SETS_FLAGS},
    {" oi oiy ni niy ", OP_COMPUTE, CHANGES, .width = 1, SETS_FLAGS},
    {" iihf iilf iill iilh sll srl ", OP_COMPUTE, CHANGES, .width = 8, NO_ACCESS},
    {" sllg srlg lgfr llgfr ", OP_COMPUTE, REPLACES, .width = 8, NO_ACCESS},
    {" ltgfr ngrk ogrk sgrk nrk ork srk ", OP_COMPUTE, REPLACES, .width = 8, SETS_FLAGS},
    {" cgr clgr cghi cgfi clgfi cg clg cghsi tmll tmlh ", OP_COMPARE, READS, .width = 8,
     SETS_FLAGS},
    {" cr clr chi cfi clfi c cy cl cly chsi ", OP_COMPARE, READS, .width = 4, SETS_FLAGS},
    {" tm tmy cli cliy ", OP_COMPARE, READS, .width = 1, SETS_FLAGS},

    /* No site has these. They are here so that what they overwrite is known to be dead. */
    {" lgrl lrl llgfrl lgfrl ", OP_OTHER, REPLACES, .width = 8, RELATIVE},
    {" lbr lgbr lhr lghr llcr llgcr llhr llghr lgdr sllk srlk rll rllg ", OP_OTHER, REPLACES,
     .width = 8},
    {" lcr lcgr srag srak slag xrk xgrk ", OP_OTHER, REPLACES, .width = 8, SETS_FLAGS},
    {" s sy sg sra agfr sgfr alr slr slgr slfi slgfi algf agf ", OP_OTHER, CHANGES, .width = 8,
     SETS_FLAGS},
    {" msr msgr mhi mghi msfi msgfi ", OP_OTHER, CHANGES, .width = 8},
    {" cebr cdbr ceb cdb ", OP_OTHER, READS, .width = 8, SETS_FLAGS},
    {" le ley ld ldy ler ldr ste stey std stdy ldgr lzer lzdr mvc pfd ", OP_OTHER, READS,
     .width = 8},
};

static const struct instruction blank = {
    .destination = GPR_NONE,
    .source = GPR_NONE,
    .alternative = GPR_NONE,
    .base = GPR_NONE,
    .index = GPR_NONE,
    .scale = 1,
};

uint64_t z_bits(const uint8_t *bytes, size_t size)
{
    uint64_t bits = 0;
    unsigned length = size > 0 && z_length(*bytes) <= size ? z_length(*bytes) : 0;
    for (unsigned i = 0; i < LONGEST_INSTRUCTION; i++)
        bits = bits << 8 | (i < length ? bytes[i] : 0);
    return bits;
}

static const struct form *form_of(const char *mnemonic)
{
    return decoder_find_form(mnemonic, forms, G_N_ELEMENTS(forms), sizeof *forms);
}

static uint8_t gpr_of(unsigned name)
{
    return name >= SYSZ_REG_0 && name <= SYSZ_REG_15 ? (uint8_t)(name - SYSZ_REG_0) : GPR_NONE;
}

static uint8_t register_of(const cs_sysz_op *operand)
{
    return operand->type == SYSZ_OP_REG ? gpr_of(operand->reg) : GPR_NONE;
}

/* An index with no base is one. */
static void add_place(struct instruction *out, const sysz_op_mem *place)
{
    uint8_t base = gpr_of(place->base), index = gpr_of(place->index);
    out->base = base == GPR_NONE ? index : base;
    out->index = base == GPR_NONE ? GPR_NONE : index;
    out->displacement = (int32_t)place->disp;
    out->reads |= regset_of(base) | regset_of(index);
}

static void add_operand(struct instruction *out, const cs_sysz_op *operand, enum use use)
{
    uint8_t gpr = register_of(operand);
    if (operand->type == SYSZ_OP_MEM) {
        add_place(out, &operand->mem);
        out->loads |= (use & READS) != 0;
        out->stores |= (use & REPLACES) != 0;
    } else if (operand->type == SYSZ_OP_IMM) {
        out->has_immediate = true;
        out->immediate = operand->imm;
    } else if (use & REPLACES) {
        out->destination = gpr;
        out->writes = out->kills = regset_of(gpr);
        out->reads |= use & READS ? regset_of(gpr) : 0;
    } else {
        out->reads |= regset_of(gpr);
        *(out->source == GPR_NONE ? &out->source : &out->alternative) = gpr;
    }
}

/* Capstone lists a place with no register as a constant, so the opcode has to tell. */
static bool has_place(uint64_t bits)
{
    unsigned opcode = z_field(bits, 0, 8);
    return (opcode >= 0x40 && opcode < 0xa0) || opcode == 0xe3 || opcode == 0xe5 || opcode == 0xeb;
}

/* Puts a 64-bit sum in the terms of an address. */
static void add_as_address(struct instruction *out, enum use use)
{
    out->operation = OP_ADDRESS;
    out->base = use == CHANGES ? out->destination : out->source;
    out->index = use == CHANGES ? out->source : out->alternative;
    out->displacement = out->has_immediate ? (int32_t)out->immediate : 0;
}

static void classify(struct instruction *out, const struct form *form, uint64_t bits)
{
    if (form->traits & NO_ACCESS)
        out->loads = false;
    else if (has_place(bits) && out->base == GPR_NONE)
        out->operation = OP_OTHER;
    if (form->traits & UNSIGNED)
        out->immediate = (int64_t)((uint64_t)(uint32_t)out->immediate << form->shift);
    if (out->operation == OP_ADDRESS && out->base == GPR_NONE)
        out->operation = OP_MOVE;
    if (out->operation == OP_ADD && out->width == 8 && !out->loads)
        add_as_address(out, form->use);
    out->relative = (form->traits & RELATIVE) != 0;
    if (out->relative)
        out->immediate = HALFWORD * (int64_t)(int32_t)z_field(bits, 16, 32);
}

/* xr and xgr of a register with itself. */
static void note_clearing(struct instruction *out, const char *mnemonic)
{
    if (mnemonic[0] != 'x' || out->operation != OP_COMPUTE || out->source != out->destination)
        return;
    out->operation = OP_MOVE;
    out->source = GPR_NONE;
    out->reads = 0;
    out->has_immediate = true;
}

static void describe(struct instruction *out, const struct form *form, const cs_insn *decoded,
                     uint64_t bits)
{
    const cs_sysz *detail = &decoded->detail->sysz;
    /* A store names its register first, as a load does. */
    unsigned changed = g_str_has_prefix(decoded->mnemonic, "st");
    out->operation = form->operation;
    out->width = form->width;
    for (unsigned i = 0; i < detail->op_count; i++)
        add_operand(out, &detail->operands[i], i == changed ? form->use : READS);
    out->kills |= form->traits & SETS_FLAGS ? ALL_FLAGS : 0;
    out->writes |= out->kills;
    classify(out, form, bits);
    note_clearing(out, decoded->mnemonic);
}

/* It may do anything to the registers that it names and their partners, and to the first two. */
static void guess(struct instruction *out, const cs_insn *decoded)
{
    const cs_sysz *detail = &decoded->detail->sysz;
    bool has_range = strstr(decoded->mnemonic, "lm") == decoded->mnemonic ||
                     g_str_has_prefix(decoded->mnemonic, "stm");
    bool names_all = !has_range && !g_str_has_prefix(decoded->mnemonic, "ex") &&
                     !g_str_has_prefix(decoded->mnemonic, "tr") && detail->op_count > 0 &&
                     !g_str_equal(decoded->mnemonic, "svc");
    out->writes = ALL_FLAGS | (names_all ? regset_of(GPR_R0) | regset_of(GPR_R1) : ALL_GPRS);
    for (unsigned i = 0; i < detail->op_count; i++) {
        uint8_t gpr = register_of(&detail->operands[i]);
        if (gpr != GPR_NONE)
            out->writes |= regset_of(gpr) | regset_of(gpr | 1);
        if (detail->operands[i].type == SYSZ_OP_MEM)
            add_place(out, &detail->operands[i].mem);
    }
    out->reads |= out->writes;
}

/* locr and locgr, whose mnemonics vary with the condition. */
static bool is_select(uint64_t bits, struct instruction *out)
{
    unsigned opcode = z_field(bits, 0, 16);
    if (opcode != 0xb9e2 && opcode != 0xb9f2)
        return false;
    out->operation = OP_SELECT;
    out->width = opcode == 0xb9e2 ? 8 : 4;
    out->destination = out->alternative = (uint8_t)z_field(bits, 24, 4);
    out->source = (uint8_t)z_field(bits, 28, 4);
    out->writes = out->kills = regset_of(out->destination);
    out->reads = out->writes | regset_of(out->source) | ALL_FLAGS;
    return true;
}

static struct instruction decode_anew(uint64_t bits);
static struct decoder decoder = {CS_ARCH_SYSZ, CS_MODE_BIG_ENDIAN, .decode = decode_anew};

static struct instruction decode_anew(uint64_t bits)
{
    struct instruction out = blank;
    out.length = (uint8_t)z_length((uint8_t)z_field(bits, 0, 8));
    if (z_field(bits, 0, 8) == 0)
        out.control = CONTROL_TRAP;
    if (out.control == CONTROL_TRAP || branch_decode(bits, &out) || is_select(bits, &out))
        return out;

    uint64_t in_order = GUINT64_TO_BE(bits << 16);
    const cs_insn *decoded = decoder_ask_capstone(&decoder, &in_order, out.length);
    const struct form *form = decoded ? form_of(decoded->mnemonic) : NULL;
    if (form)
        describe(&out, form, decoded, bits);
    else if (decoded)
        guess(&out, decoded);
    else
        out.reads = out.writes = ALL_GPRS | ALL_FLAGS;
    return out;
}

struct instruction z_decode(uint64_t bits, taddr address)
{
    struct instruction out = decoder_look_up(&decoder, bits);
    if (out.relative)
        out.immediate = (int64_t)((taddr)out.immediate + address);
    return out;
}
