// SPDX-License-Identifier: MIT
/* Stack traces, for a while, for the exceptions that optimised code throws without one. */
#pragma once

#include "fix/repairer.h"

/* Tells the code that is compiled from now on from what there is. Take it before beginning. */
uint32_t stack_traces_mark(const struct runtime *runtime);

/* Adds to `methods` those whose code threw such exceptions, if there are any. */
bool stack_traces_begin(struct repairer *repairer, GArray *methods, GError **error);

/* Puts the flag back, whichever run set it, and has the code that throws slowly compiled anew.
 * `mark` is 0 if it is not known. */
bool stack_traces_end(struct repairer *repairer, uint32_t mark, GError **error);
