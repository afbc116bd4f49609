// SPDX-License-Identifier: MIT
/* Planning: all the reading and decoding that a change needs, done while the target runs. */
#pragma once

#include "isa/site.h"
#include "patch/change.h"

/*
 * Leaves the change pending and ready to apply, or gives it its outcome. `known` is the journal's
 * entry of the body, or NULL. Only sites of the given kinds are switched off. Thread-safe.
 */
void plan_change(const struct runtime *runtime, struct change *change, struct entry *known,
                 enum site_kind kinds);

/* The same for switching off all of a body's sites, whether or not that would be wise now. */
void plan_survey(const struct runtime *runtime, struct change *change, const struct entry *known);
