// SPDX-License-Identifier: MIT
/* The steps that the JVM must carry out itself. Like apply.h, this is for the patcher alone. */
#pragma once

#include "patch/change.h"

/* Loads the helper, and has it do nothing. */
bool ask_nothing(const struct runtime *runtime, bool dry_run, GError **error);

/* These give pending changes their outcomes, and audit them. They must be in the saved journal.
 * The second takes one change, of a step that is no discard. */
bool ask_discards(const struct runtime *runtime, GPtrArray *pending, GError **error);
bool ask_alone(const struct runtime *runtime, GPtrArray *pending, GError **error);
