// SPDX-License-Identifier: MIT
/*
 * HotSpot takes several instructions to load an address or to call far. The VM relocates such a
 * sequence as a whole, so the analyses see it as one instruction, and nothing may jump into it.
 */
#pragma once

#include "isa/analysis/flow.h"

/* The word at an offset, or 0 if there is none, which is no valid instruction. */
uint32_t word_at(const struct code *code, uint64_t offset);

/* These are as in struct machine. */
bool sequence_decode(const struct code *code, struct node *node);
taddr sequence_constant(const struct code *code, uint32_t offset);
