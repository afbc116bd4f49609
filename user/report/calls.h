// SPDX-License-Identifier: MIT
/* What `trace` prints: each slow call, then all calls together. */
#pragma once

#include <stdio.h>

#include "sources/calls/tracer.h"

/* One line with the nearest callers, or with `whole_stack` a line more for each. Both flush. */
void call_print(FILE *stream, const struct slow_call *call, bool whole_stack);
void call_print_json(FILE *stream, const struct slow_call *call);

/* The histogram and percentiles, and what was not seen. */
void calls_print_totals(FILE *stream, const struct trace_totals *totals);
void calls_print_totals_json(FILE *stream, const struct trace_totals *totals);
