// SPDX-License-Identifier: MIT
/* The instructions that may transfer control. For instruction.c. */
#pragma once

#include "isa/analysis/instruction.h"
#include "isa/s390x/bits.h"

/* Fills in a blank instruction at address 0. False if it is none of those. */
bool branch_decode(uint64_t bits, struct instruction *out);
