// SPDX-License-Identifier: MIT
/* The parts of a z/Architecture instruction. */
#pragma once

#include <stdint.h>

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

/* In what z_bits gives: the field of `width` bits from bit `first`, counted from the left as the
 * manual does. */
static inline uint32_t z_field(uint64_t bits, unsigned first, unsigned width)
{
    return (uint32_t)(bits >> (48 - first - width) & ((UINT64_C(1) << width) - 1));
}
