// SPDX-License-Identifier: MIT
/* Stack traces, for a while, for the exceptions that optimised code throws without one. */
#pragma once

#include "fix/repairer.h"

/* Adds to `methods` those whose code threw such exceptions, if there are any. */
bool stack_traces_begin(struct repairer *repairer, GArray *methods, GError **error);

/* Puts the flag back, whichever run set it, and has the code that throws slowly compiled anew. Only
 * then does the journal forget STEP_OWE_DISCARD, and all that this repairer has made. */
bool stack_traces_end(struct repairer *repairer, GError **error);
