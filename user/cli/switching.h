// SPDX-License-Identifier: MIT
/* The result of `patch` and of `restore`. */
#pragma once

#include "cli/changing.h"

void switching_print(const GPtrArray *changes, enum action action, struct pauses pauses,
                     bool dry_run, bool json);
