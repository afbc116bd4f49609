// SPDX-License-Identifier: MIT
/* One instruction of any ISA, cut down to what the analyses need. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/address.h"
#include "isa/control.h"

/* Bits 0 to 31 are the general registers by their encoding, and the status flags follow. */
typedef uint64_t regset;

enum {
    GPR_COUNT = 32,
    GPR_NONE = 32
};

#define ALL_GPRS UINT64_C(0xffffffff)
#define ALL_FLAGS (UINT64_C(0x3f) << GPR_COUNT)

static inline regset regset_of(unsigned gpr)
{
    return gpr < GPR_COUNT ? UINT64_C(1) << gpr : 0;
}

/* Each but the first touches only general registers, flags and its one memory operand. */
enum operation {
    OP_OTHER,
    OP_NOTHING, /* a no-op, or a direct jump or branch */
    OP_MOVE,
    OP_SELECT,  /* of `source` or `alternative` */
    OP_ADDRESS, /* computes its memory operand, and leaves the memory alone */
    OP_ADD,
    OP_COMPARE,
    OP_COMPUTE,
    OP_FENCE, /* orders loads before what follows */
};

struct instruction {
    int64_t immediate; /* or the target of a direct jump, branch or call */
    int32_t displacement;
    regset reads, writes;
    regset kills; /* the writes that always replace the whole old value */
    uint8_t length;
    uint8_t control;             /* enum control */
    uint8_t operation;           /* enum operation */
    uint8_t destination, source; /* register operands, or GPR_NONE */
    uint8_t alternative;
    uint8_t base, index, scale; /* of the memory operand */
    uint8_t width;              /* of the operands, in bytes */
    bool has_immediate : 1, loads : 1, stores : 1, locked : 1;
    bool plain : 1;    /* as any operation but OP_OTHER, though it may be none of those */
    bool relative : 1; /* the displacement counts from the next instruction */
    bool wide : 1;     /* it has 32 bits */
};

static inline bool is_no_op(const struct instruction *instruction)
{
    return instruction->operation == OP_NOTHING && instruction->control == CONTROL_NEXT;
}
