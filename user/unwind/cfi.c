// SPDX-License-Identifier: MIT
#include "unwind/cfi.h"

#include <dwarf.h>
#include <glib.h>
#include <stdlib.h>

/* The scratch register holds the canonical frame address. */
enum {
    REGISTER_CFA = REGISTER_SCRATCH
};

struct builder {
    Dwarf_Frame *frame;
    size_t count;
    struct move moves[2 * CURSOR_REGISTERS];
};

static bool add(struct builder *builder, enum move_kind kind, unsigned value, uint64_t base,
                uint64_t offset)
{
    if (base >= CURSOR_REGISTERS || (int64_t)offset != (int32_t)offset)
        return false;
    builder->moves[builder->count++] = (struct move){kind, value, base, (int32_t)offset};
    return true;
}

/* For an operation that is a register plus an offset. */
static bool add_relative(struct builder *builder, enum move_kind kind, unsigned value,
                         const Dwarf_Op *op)
{
    if (op->atom == DW_OP_bregx)
        return add(builder, kind, value, op->number, op->number2);
    return op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31 &&
           add(builder, kind, value, op->atom - DW_OP_breg0, op->number);
}

/* Signal frames and realigned frames keep it in memory. */
static bool add_cfa(struct builder *builder)
{
    Dwarf_Op *ops;
    size_t count;
    if (dwarf_frame_cfa(builder->frame, &ops, &count) != 0)
        return false;
    if (count == 1)
        return add_relative(builder, MOVE_COPY, REGISTER_CFA, ops);
    return count == 2 && ops[1].atom == DW_OP_deref &&
           add_relative(builder, MOVE_LOAD, REGISTER_CFA, ops);
}

enum location {
    LOCATION_UNDEFINED,
    LOCATION_SAME,
    LOCATION_ADDED,
    LOCATION_UNKNOWN
};

static enum location add_register(struct builder *builder, int column, unsigned number)
{
    Dwarf_Op room[3], *ops;
    size_t count;
    if (dwarf_frame_register(builder->frame, column, room, &ops, &count) != 0)
        return LOCATION_UNKNOWN;
    if (count == 0)
        return ops ? LOCATION_UNDEFINED : LOCATION_SAME;

    bool added = false;
    if (ops[0].atom == DW_OP_regx)
        added = count == 1 && add(builder, MOVE_COPY, number, ops[0].number, 0);
    else if (ops[0].atom == DW_OP_call_frame_cfa && count == 1)
        added = add(builder, MOVE_LOAD, number, REGISTER_CFA, 0);
    else if (ops[0].atom == DW_OP_call_frame_cfa && count == 2)
        added = ops[1].atom == DW_OP_plus_uconst
                    ? add(builder, MOVE_LOAD, number, REGISTER_CFA, ops[1].number)
                    : add_relative(builder, MOVE_LOAD, number, &ops[1]);
    return added ? LOCATION_ADDED : LOCATION_UNKNOWN;
}

static void add_saved(struct builder *builder, unsigned number)
{
    if (add_register(builder, (int)number, number) == LOCATION_UNKNOWN)
        add(builder, MOVE_FORGET, number, number, 0);
}

static bool build(struct builder *builder, struct cfi_rule *rule)
{
    int column = dwarf_frame_info(builder->frame, NULL, NULL, &rule->is_signal);
    if (column < 0 || !add_cfa(builder))
        return false;
    enum location pc = add_register(builder, column, REGISTER_PC);
    if (pc == LOCATION_SAME && column < REGISTER_PC) /* a link register that has not been saved */
        add(builder, MOVE_COPY, REGISTER_PC, (uint64_t)column, 0);
    else if (pc != LOCATION_ADDED)
        return pc != LOCATION_UNKNOWN;

    /* The two pointers change last, since the others may be found through them. */
    for (unsigned number = 0; number < REGISTER_PC; number++)
        if (CALLEE_SAVED & REGISTER_BIT(number) && number != REGISTER_FP)
            add_saved(builder, number);
    add_saved(builder, REGISTER_FP);
    add(builder, MOVE_COPY, REGISTER_SP, REGISTER_CFA, (uint64_t)-CFA_ABOVE_CALLER);
    rule->recipe = recipe_new(builder->moves, builder->count,
                              CALLEE_SAVED | REGISTER_BIT(REGISTER_SP) | REGISTER_BIT(REGISTER_PC));
    return true;
}

bool cfi_rule_at(Dwarf_CFI *cfi, uint64_t address, struct cfi_rule *rule)
{
    struct builder builder = {0};
    *rule = (struct cfi_rule){0};
    if (!cfi || dwarf_cfi_addrframe(cfi, address, &builder.frame) != 0)
        return false;
    bool found = build(&builder, rule);
    free(builder.frame);
    return found;
}
