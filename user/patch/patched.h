// SPDX-License-Identifier: MIT
/* Which of a target's bodies and methods are patched, for those who ask often. For one thread. */
#pragma once

#include "runtime/runtime.h"

typedef struct patched Patched;

struct patched *patched_new(const struct runtime *runtime);
void patched_free(struct patched *patched);

/* Reads the journal if it has changed. One that cannot be read counts as empty. */
void patched_refresh(struct patched *patched);

/* Whether any body that has not been freed is patched. */
bool patched_any(const struct patched *patched);

bool patched_body(const struct patched *patched, const struct body *body);

/* Whether a body that the method's calls or loops enter now is patched. */
bool patched_method(const struct patched *patched, taddr method);
