// SPDX-License-Identifier: MIT
/* The measures that `record` offers. */
#pragma once

#include "sources/source.h"

struct source_row {
    const struct source_ops *ops; /* NULL for a measure that no profiler gives */
    bool uses_cpu_clock;
};

extern const struct source_row sources[MEASURE_COUNT];

/* Parses the value of --event, a list with commas. NULL gives MEASURE_CPU. */
bool sources_named(const char *list, measure_set *set, GError **error);

/* Whether a source of one of these measures ticks. */
bool sources_tick(measure_set set);
