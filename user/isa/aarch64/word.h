// SPDX-License-Identifier: MIT
/* Decoding one A64 instruction. Thread-safe. */
#pragma once

#include "isa/analysis/instruction.h"

enum {
    WORD_SIZE = 4
};

/* The zero register is no register: GPR_NONE. */
enum {
    GPR_X8 = 8,
    GPR_X9 = 9,
    GPR_X27 = 27,
    GPR_X28 = 28,
    GPR_LR = 30,
    GPR_SP = 31
};

/*
 * What the word at `address` does. Where that is not known, the answer errs on the safe side: it is
 * OP_OTHER, `reads` and `writes` have too much, and `kills` too little.
 *
 * The immediate of adr, adrp and the load of a literal is the address that they name.
 */
struct instruction word_decode(uint32_t word, taddr address);

static inline bool is_adr(uint32_t word)
{
    return (word & 0x9f000000) == 0x10000000;
}

static inline bool is_adrp(uint32_t word)
{
    return (word & 0x9f000000) == 0x90000000;
}

/* movz, movn and movk. */
static inline bool is_wide_move(uint32_t word)
{
    return (word & 0x1f800000) == 0x12800000 && (word >> 29 & 3) != 1 &&
           (word & 0x80400000) != 0x00400000;
}

static inline bool is_movk(uint32_t word)
{
    return is_wide_move(word) && (word >> 29 & 3) == 3;
}

/* What a wide move leaves in a register that held `value`. */
uint64_t wide_move_result(uint32_t word, uint64_t value);
