// SPDX-License-Identifier: MIT
/* The body of a summary whose samples have states or classes. For summary.c alone. */
#pragma once

#include <stdio.h>

#include "base/table.h"
#include "profile/profile.h"

void summary_write_waits(FILE *stream, const struct profile *profile);
void summary_write_allocations(FILE *stream, const struct profile *profile);

void summary_section(FILE *stream, const char *title, const struct table *table);
