// SPDX-License-Identifier: MIT
/* A virtual thread's frames in the heap, from a copy laid out as struct frozen_head says. */
#pragma once

#include "runtime/hotspot/frames/walker.h"

/* Has the samples of a carrier bring that copy. */
void frozen_describe(struct walker *walker, taddr thread, struct thread_description *description);

/* Gives the state the name and id of the virtual thread that the copy is of, if any. */
void frozen_identify(struct walker *walker, struct thread_state *state);

/* These implement frame_ops. */
void frozen_take(struct walker *walker, const struct stack_copy *copy);
bool frozen_step(struct walker *walker, struct step *step);

/* At the return barrier: all those frames, after which the cursor is in the carrier's. */
enum step_end frozen_cross(struct walker *walker, struct stack_copy *stack, struct cursor *cursor,
                           struct step *step);
