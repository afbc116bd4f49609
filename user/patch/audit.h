// SPDX-License-Identifier: MIT
/* The system log's entry of what was done to a JVM, and by whom. */
#pragma once

#include "patch/change.h"

/* Logs those of the changes that are done. */
void audit_log(const struct runtime *runtime, struct change *const *changes, size_t count);

/* Logs that the helper has been loaded. */
void audit_log_helper(const struct runtime *runtime);
