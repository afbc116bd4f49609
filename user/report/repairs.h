// SPDX-License-Identifier: MIT
/* What `fix` did, as text and as JSON. */
#pragma once

#include "base/json.h"
#include "fix/fix.h"

void repairs_print(FILE *out, pid_t pid, const struct fix_report *report, bool dry_run);
json_t *repairs_json(pid_t pid, const struct fix_report *report, bool dry_run);

/* One step, as `status` lists it too. */
json_t *step_json(const struct change *change);
