// SPDX-License-Identifier: MIT
/* What the coordinator did, for people or as JSON lines. */
#pragma once

#include <stdio.h>

#include "tune/coordinator.h"

/* One line, flushed at once. */
void tuning_print_event(FILE *stream, const struct event *event, bool dry_run, bool json);

void tuning_print_summary(FILE *stream, const struct tuning_totals *totals, nanos duration,
                          const struct coordinator_options *options, bool json);

/* "2 stops, 7ms in all, the longest 4.1ms", to be freed with g_free. */
char *pauses_describe(struct pauses pauses);
