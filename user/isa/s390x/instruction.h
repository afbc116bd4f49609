// SPDX-License-Identifier: MIT
/* Decoding one z/Architecture instruction. Thread-safe. */
#pragma once

#include "isa/analysis/instruction.h"

enum {
    HALFWORD = 2,
    LONGEST_INSTRUCTION = 6
};

enum {
    GPR_R0 = 0,
    GPR_R1 = 1,
    GPR_R8 = 8,
    GPR_R14 = 14,
    GPR_R15 = 15
};

/* From its first byte. */
static inline unsigned z_length(uint8_t first)
{
    return first < 0x40 ? 2 : first < 0xc0 ? 4 : 6;
}

/* An instruction's bytes as one number of 48 bits, with zeros after a shorter one. 0, which only
 * traps, if it has more than `size` bytes. */
uint64_t z_bits(const uint8_t *bytes, size_t size);

/* Its field of `width` bits from bit `first`, counted from the left as the manual does. */
static inline uint32_t z_field(uint64_t bits, unsigned first, unsigned width)
{
    return (uint32_t)(bits >> (48 - first - width) & ((UINT64_C(1) << width) - 1));
}

/*
 * What the instruction at `address` does. Where that is not known, the answer errs on the safe
 * side: it is OP_OTHER, `reads` and `writes` have too much, and `kills` too little.
 *
 * A result of 32 bits kills its register, though the upper half stays: compiled code takes that
 * half for garbage. One that names a place by its distance is `relative`, with that place as
 * immediate.
 */
struct instruction z_decode(uint64_t bits, taddr address);
