// SPDX-License-Identifier: MIT
/* Decoding one z/Architecture instruction. Thread-safe. */
#pragma once

#include "isa/analysis/instruction.h"
#include "isa/s390x/bits.h"

/* An instruction's bytes as one number of 48 bits, with zeros after a shorter one. 0, which only
 * traps, if it has more than `size` bytes. */
uint64_t z_bits(const uint8_t *bytes, size_t size);

/*
 * What the instruction at `address` does. Where that is not known, the answer errs on the safe
 * side: it is OP_OTHER, `reads` and `writes` have too much, and `kills` too little.
 *
 * A result of 32 bits kills its register, though the upper half stays: compiled code takes that
 * half for garbage. One that names a place by its distance is `relative`, with that place as
 * immediate.
 */
struct instruction z_decode(uint64_t bits, taddr address);
