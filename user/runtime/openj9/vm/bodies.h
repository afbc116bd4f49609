// SPDX-License-Identifier: MIT
/* Compiled code, found as the VM finds it: through its tables from addresses to bodies. */
#pragma once

#include "runtime/openj9/openj9.h"

/* These implement runtime.h. */
GArray *openj9_bodies(const struct runtime *runtime, struct memory *memory);
enum body_state openj9_body_state(const struct runtime *runtime, struct memory *memory,
                                  const struct body *body);

/* The body whose code holds `pc`, if there is one. */
bool openj9_body_at(const struct runtime *runtime, struct memory *memory, taddr pc,
                    struct body *body);

/* The body that calls of the method enter now, if there is one. */
bool j9_current_body(const struct openj9 *vm, struct memory *memory, taddr method,
                     struct body *body);

/* The memory (struct j9_range) that the VM has reserved for generated code. */
GArray *j9_code_ranges(const struct openj9 *vm, struct memory *memory);
