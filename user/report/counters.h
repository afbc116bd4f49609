// SPDX-License-Identifier: MIT
/* The JIT's own counts, for people and as JSON. Each gives at most the first `limit` methods. */
#pragma once

#include <stdio.h>

#include "sources/counters/counters.h"

/* One line a method. */
void counters_print_overview(const struct counters *counters, size_t limit, FILE *stream);

/* Each method's profile by source line. The counters must have been started with details. */
void counters_print_details(const struct counters *counters, size_t limit, FILE *stream);

void counters_print_json(const struct counters *counters, size_t limit, FILE *stream);

/* "optimised", "no counters" or "patched"; NULL for FROZEN_NOT. */
const char *frozen_word(enum frozen frozen);
