// SPDX-License-Identifier: MIT
/* The name of a result, in which %p stands for a pid, %t for a time and %% for a percent sign. Each
 * function takes NULL for no name. */
#pragma once

#include "base/clock.h"

bool outname_has(const char *pattern, char letter);
bool outname_varies(const char *pattern);

/* The time is in UTC, where no hour comes twice: 20270131-235900. Free it with g_free. */
char *outname_fill(const char *pattern, pid_t pid, nanos instant);
