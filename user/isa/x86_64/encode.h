// SPDX-License-Identifier: MIT
/* Edits. */
#pragma once

#include "isa/analysis/flow.h"

/* Makes the node a jump to the offset `target`, or a no-op if that is the next instruction.
 * False if that does not fit within the instruction and its page. */
bool encode_skip(const struct code *code, const struct node *node, uint32_t target,
                 struct edit *edit);
