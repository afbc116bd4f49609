// SPDX-License-Identifier: MIT
/* Decoding x86-64. */
#pragma once

#include "isa/analysis/instruction.h"

enum {
    GPR_RSP = 4,
    GPR_R10 = 10,
    GPR_R12 = 12,
    GPR_R15 = 15
};

/* Decodes the instruction that starts `bytes` and lies at `address`. */
bool instruction_decode(const uint8_t *bytes, size_t size, taddr address,
                        struct instruction *instruction);
