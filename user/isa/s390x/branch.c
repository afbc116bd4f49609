// SPDX-License-Identifier: MIT
/* By opcode, since each condition has a mnemonic of its own, and none may be overlooked. */
#include "isa/s390x/branch.h"

#include <glib.h>

enum shape {
    ON_CONDITION,
    SAVING,            /* the return address, in its first register */
    COMPARING,         /* a register with a constant */
    COMPARING_TWO,     /* registers */
    COUNTING,          /* in its first register */
    INDEXING,          /* likewise, by a pair of others */
    TO_COMPUTED_PLACE, /* none that HotSpot generates */
};

static const struct branch {
    uint64_t mask, bits;
    enum shape shape;
    unsigned distance_bits; /* from bit 16; 0 if a register has the target */
} branches[] = {
    {0xff0000000000, 0x070000000000, ON_CONDITION, 0},   /* bcr */
    {0xff0f00000000, 0xa70400000000, ON_CONDITION, 16},  /* brc */
    {0xff0f00000000, 0xc00400000000, ON_CONDITION, 32},  /* brcl */
    {0xff0000000000, 0x0d0000000000, SAVING, 0},         /* basr */
    {0xff0f00000000, 0xa70500000000, SAVING, 16},        /* bras */
    {0xff0f00000000, 0xc00500000000, SAVING, 32},        /* brasl */
    {0xff00000000fc, 0xec000000007c, COMPARING, 16},     /* cgij, clgij, cij, clij */
    {0xff00000000fe, 0xec0000000064, COMPARING_TWO, 16}, /* cgrj, clgrj */
    {0xff00000000fe, 0xec0000000076, COMPARING_TWO, 16}, /* crj, clrj */
    {0xff0e00000000, 0xa70600000000, COUNTING, 16},      /* brct, brctg */
    {0xff0f00000000, 0xcc0600000000, COUNTING, 32},      /* brcth */
    {0xfe0000000000, 0x840000000000, INDEXING, 16},      /* brxh, brxle */
    {0xff00000000fe, 0xec0000000044, INDEXING, 16},      /* brxhg, brxlg */

    {0xff0000000000, 0x050000000000, TO_COMPUTED_PLACE, 0}, /* balr */
    {0xff0000000000, 0x060000000000, TO_COMPUTED_PLACE, 0}, /* bctr */
    {0xff0000000000, 0x0b0000000000, TO_COMPUTED_PLACE, 0}, /* bsm */
    {0xff0000000000, 0x0c0000000000, TO_COMPUTED_PLACE, 0}, /* bassm */
    {0xff0000000000, 0x450000000000, TO_COMPUTED_PLACE, 0}, /* bal */
    {0xfe0000000000, 0x460000000000, TO_COMPUTED_PLACE, 0}, /* bct, bc */
    {0xff0000000000, 0x4d0000000000, TO_COMPUTED_PLACE, 0}, /* bas */
    {0xfe0000000000, 0x860000000000, TO_COMPUTED_PLACE, 0}, /* bxh, bxle */
    {0xffff00000000, 0xb94600000000, TO_COMPUTED_PLACE, 0}, /* bctgr */
    {0xff00000000fe, 0xe30000000046, TO_COMPUTED_PLACE, 0}, /* bctg, bic */
    {0xff00000000fe, 0xeb0000000044, TO_COMPUTED_PLACE, 0}, /* bxhg, bxleg */
    {0xff00000000e0, 0xec00000000e0, TO_COMPUTED_PLACE, 0}, /* cgrb and its like */
};

enum {
    NEVER = 0,
    ALWAYS = 15
};

static void on_condition(struct instruction *out, unsigned condition, unsigned through)
{
    bool is_direct = out->has_immediate;
    out->operation = condition == NEVER || is_direct ? OP_NOTHING : OP_OTHER;
    out->has_immediate &= condition != NEVER;
    if (condition == NEVER || (!is_direct && through == 0)) /* the latter is a fence */
        return;
    out->reads = (condition == ALWAYS ? 0 : ALL_FLAGS) | (is_direct ? 0 : regset_of(through));
    out->source = is_direct ? GPR_NONE : through;
    if (is_direct)
        out->control = condition == ALWAYS ? CONTROL_JUMP : CONTROL_BRANCH;
    else
        out->control = condition == ALWAYS && through == GPR_R14 ? CONTROL_RETURN : CONTROL_UNKNOWN;
}

/* Through register 0, it only takes its own address. */
static void saving(struct instruction *out, unsigned link, unsigned through)
{
    out->writes = out->kills = regset_of(link);
    out->control = out->has_immediate || through ? CONTROL_CALL : CONTROL_NEXT;
    out->source = out->has_immediate || !through ? GPR_NONE : through;
    out->reads = regset_of(out->source);
}

static void describe(struct instruction *out, enum shape shape, unsigned first, unsigned second)
{
    out->control = CONTROL_BRANCH;
    out->source = first;
    out->reads = regset_of(first);
    if (shape == COMPARING || shape == COMPARING_TWO) {
        out->operation = OP_NOTHING;
        out->reads |= shape == COMPARING_TWO ? regset_of(second) : 0;
    } else if (shape == COUNTING || shape == INDEXING) {
        out->writes = regset_of(first);
        out->reads |= shape == INDEXING ? regset_of(second) | regset_of(second | 1) : 0;
    } else {
        out->control = CONTROL_UNKNOWN;
        out->source = GPR_NONE;
        out->reads = out->writes = ALL_GPRS | ALL_FLAGS;
    }
}

bool branch_decode(uint64_t bits, struct instruction *out)
{
    const struct branch *branch = branches;
    while (branch < branches + G_N_ELEMENTS(branches) && (bits & branch->mask) != branch->bits)
        branch++;
    if (branch == branches + G_N_ELEMENTS(branches))
        return false;

    uint32_t halfwords = branch->distance_bits ? z_field(bits, 16, branch->distance_bits) : 0;
    out->has_immediate = branch->distance_bits > 0;
    out->immediate =
        HALFWORD * (int64_t)(branch->distance_bits == 16 ? (int16_t)halfwords : (int32_t)halfwords);
    unsigned first = z_field(bits, 8, 4), second = z_field(bits, 12, 4);
    if (z_field(bits, 0, 12) == 0x470) /* bc 0, the no-op of four bytes */
        out->operation = OP_NOTHING;
    else if (branch->shape == ON_CONDITION)
        on_condition(out, first, second);
    else if (branch->shape == SAVING)
        saving(out, first, second);
    else
        describe(out, branch->shape, first, second);
    out->relative = out->has_immediate;
    return true;
}
