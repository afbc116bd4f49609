// SPDX-License-Identifier: MIT
/* Where to start a walk in and around the interpreter. Each is true if it reaches the first frame.
 */
#pragma once

#include "runtime/openj9/frames/walker.h"

/* From the compiled frame that a return to `pc` would leave at `sp`. It adds no frames if not. */
bool j9_try_caller(struct walker *walker, taddr pc, taddr sp);

/* From where the thread says that it stands. */
bool j9_walk_from_thread(struct walker *walker);

bool j9_walk_in_loop(struct walker *walker, const struct cursor *cursor);

/* On the way into that loop, or out of it. */
bool j9_walk_in_glue(struct walker *walker);

/* False unless `pc` is in a helper that returns from the interpreter, or to it. */
bool j9_walk_in_crossing(struct walker *walker, taddr pc, taddr sp);
