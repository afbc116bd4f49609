// SPDX-License-Identifier: MIT
/* The compiler's queue of methods. The blob does not describe it, so it is found by its shape. */
#pragma once

#include "runtime/openj9/openj9.h"

/* The address of the queue's head. 0 unless it can be proved now; a later try may succeed. */
taddr j9_queue_find(const struct openj9 *vm, struct memory *memory);

/* Takes one read for each entry, twice over. -1 if the queue is not sound, or changes too fast. */
int j9_queue_length(struct memory *memory, taddr head);
