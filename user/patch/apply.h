// SPDX-License-Identifier: MIT
/* The only code that writes to a JVM. */
#pragma once

#include "patch/change.h"
#include "target/stop.h"

/* What a planned change would do if the target stayed as it is now. Sets `sites`, and the outcome
 * unless there is something to write. It neither stops the target nor writes. */
void apply_preview(const struct runtime *runtime, struct change *change);

/* Carries out a pending change, whose edits must be in the saved journal. It stays pending if it
 * would not be done by `deadline`. False if a write failed. */
bool apply_change(const struct runtime *runtime, const struct stop *stop, struct memory *memory,
                  nanos deadline, struct change *change);
