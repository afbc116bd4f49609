// SPDX-License-Identifier: MIT
/*
 * HotSpot takes several instructions to load an address or to call. The VM reads and rewrites such
 * a sequence as a whole, so the analyses see it as one instruction, and nothing may jump into it.
 */
#pragma once

#include "isa/analysis/flow.h"

/* These are as in struct machine. */
bool z_sequence_decode(const struct code *code, struct node *node);
taddr z_sequence_constant(const struct code *code, uint32_t offset);
