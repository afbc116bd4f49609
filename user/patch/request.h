// SPDX-License-Identifier: MIT
/* What becomes of a request for recompilation, once it is made. */
#pragma once

#include "patch/change.h"

/* Whether it is in the JVM, by this change or an earlier one. */
static inline bool request_is_made(const struct change *request)
{
    return request->outcome == OUTCOME_DONE || request->outcome == OUTCOME_NEEDLESS;
}

/* Whether it must be taken back when its time is up: a body whose compilation has failed would
 * repeat it on every call. Any other stands until the VM takes it up, or until `restore`. */
bool request_repeats(const struct change *request);

/* Sets `recompiled` of each that the VM has answered. Returns how many still wait for that. */
unsigned requests_follow(const struct runtime *runtime, const GPtrArray *requests);

/* Adds the change, if any, that ends a request which is followed no longer. */
void request_end(const struct runtime *runtime, const struct change *request,
                 GPtrArray *withdrawals);
