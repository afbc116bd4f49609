// SPDX-License-Identifier: MIT
/* The changes that are steps of a repair. */
#pragma once

#include "patch/change.h"
#include "patch/step_rules.h"

/* A change that makes the step. `method` is 0 for a flag. */
struct change *step_change(const struct runtime *runtime, enum repair_step step, taddr method);

/* A change that takes back what can be of a journalled step, and has it forgotten. */
struct change *step_undo(const struct runtime *runtime, const struct entry *entry);

/* Leaves a change that makes a step pending and ready to apply, or gives it its outcome. */
void step_plan(const struct runtime *runtime, struct change *change);

/* Whether the journalled step is in force: by the bytes, or, if it cannot be taken back, by its
 * method being there still. */
bool step_is_in(const struct runtime *runtime, const struct entry *entry);
