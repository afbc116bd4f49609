// SPDX-License-Identifier: MIT
/* What one instruction of this machine does to the general registers and the stack, as moves of a
 * recipe. For the files of isa/. */
#pragma once

#include "isa/control.h"
#include "isa/cursor.h"
#include "target/memory.h"

enum {
    MAX_EFFECT_MOVES = 24
};

struct effect {
    enum control control;
    taddr next, target; /* the target of a direct jump or branch; 0 if it is far off */
    bool is_padding;
    bool uses_sp, restores_fp;
    bool sets_pc; /* the last move does: a return, or a jump through a register */
    size_t count;
    struct move moves[MAX_EFFECT_MOVES];
};

/* Of the instruction at `pc`, which must not reach past `end`. */
bool effect_at(struct memory *memory, taddr pc, taddr end, struct effect *effect);

/* The little of that which the flow of control needs. It is several times quicker to find. */
struct outline {
    enum control control;
    taddr next, target;
    bool is_padding;
    bool pops; /* it takes something off the stack, and is no part of an epilogue */
};

bool outline_at(struct memory *memory, taddr pc, taddr end, struct outline *outline);
