// SPDX-License-Identifier: MIT
/* Exact inlined methods and lines, on a JVM that was started without them. */
#pragma once

#include "fix/repairer.h"

typedef struct exact Exact;

/* Sets the flag, has the hot code compiled anew, and returns once that runs. It holds the JVM's
 * lock, and borrows the runtime, until exact_end. A failure leaves the flag as it was. */
struct exact *exact_begin(const struct runtime *runtime, GError **error);

/* Puts the flag back and frees `exact`. The new code stays: it differs only in its notes. */
bool exact_end(struct exact *exact, GError **error);
