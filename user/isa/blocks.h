// SPDX-License-Identifier: MIT
/*
 * The basic blocks of compiled code. Unlike analysis/flow.h this proves nothing and refuses
 * nothing: it is quick and small, and code that it cannot follow only lacks some edges.
 */
#pragma once

#include "isa/control.h"
#include "target/memory.h"

enum {
    NO_BLOCK = UINT16_MAX
};

/* A call ends a block too. Each reaches to the start of the next, with any padding. */
struct block {
    uint32_t start;      /* an offset into the code */
    uint16_t target;     /* the block that it may jump to */
    uint16_t jumper;     /* the first of those that jump here */
    uint16_t co_jumper;  /* the next of those that jump to its target */
    uint8_t control : 3; /* enum control, of its last instruction */
    uint8_t first_length : 5, last_length : 5;
    bool falls_through : 1, is_padding : 1;
    bool pops : 1; /* what earlier code pushed within the frame */
};

/*
 * The blocks (struct block) from `start` to `end`, in address order, or NULL if there are too many.
 * `starts` has offsets (uint32_t) that are known to start an instruction. Each starts a block.
 */
GArray *blocks_find(struct memory *memory, taddr start, taddr end, const GArray *starts);

/* The index of the block that holds the offset. */
uint16_t blocks_at(const GArray *blocks, uint32_t offset);

enum arrival {
    ARRIVAL_IN_ORDER, /* only from the instruction before */
    ARRIVAL_BY_JUMP,  /* or nearly always so, as at the head of a loop */
    ARRIVAL_EITHER,
};

/* How control comes to the instruction at the offset. */
enum arrival blocks_arrival(const GArray *blocks, uint32_t offset);
