// SPDX-License-Identifier: MIT
/* Code that makes its frame with one move of the stack pointer, and ends it just before it returns.
 */
#pragma once

#include "target/memory.h"

/* Whether a thread at `pc`, in such code that begins at `start`, has its frame. */
bool frame_is_made(struct memory *memory, taddr start, taddr pc);

/* A poll is where such code yields to the VM: it branches if a word of the thread has become -1.
 * If the innermost loop around `pc` lies from `start` to `end` and has one poll: its target. Or 0.
 */
taddr frame_loop_poll(struct memory *memory, taddr start, taddr pc, taddr end);

/* The targets (taddr) of the direct calls and jumps in these bytes of code. */
GArray *frame_callees(struct memory *memory, taddr start, size_t size);
