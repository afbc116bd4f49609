// SPDX-License-Identifier: MIT
#include "profile/measure.h"

#include "base/clock.h"

const struct measure_spec measures[MEASURE_COUNT] = {
    [MEASURE_CPU] = {"cpu", "seconds", "sample", "of CPU time", "samples", .pprof_value = "cpu"},
    [MEASURE_CALL] = {"call", "seconds", "call", "in all", "calls", .pprof_value = "wall"},
    [MEASURE_WALL] = {"wall", "seconds", "sample", "of the threads' time", "samples", "wall",
                      .has_states = true},
    [MEASURE_LOCK] = {"lock", "seconds", "sample", "of waiting for locks", "samples", "delay",
                      .has_locks = true},
    [MEASURE_ALLOC] = {"alloc", "bytes", "sample", "allocated", "samples", "alloc_space",
                       .in_bytes = true},
    [MEASURE_SAMPLES] = {"samples", "samples", "sample", "samples", .pprof_count = "samples"},
};

bool measure_named(const char *name, enum measure *measure)
{
    for (*measure = 0; *measure < MEASURE_COUNT; ++*measure)
        if (g_strcmp0(name, measures[*measure].name) == 0)
            return true;
    return false;
}

bool measure_is_time(enum measure measure)
{
    return g_str_equal(measures[measure].unit, "seconds");
}

struct number_text measure_text(enum measure measure, int64_t value)
{
    if (g_str_equal(measures[measure].unit, "bytes"))
        return bytes_text((uint64_t)value);
    struct number_text text = count_text((uint64_t)value);
    if (measure_is_time(measure))
        g_strlcpy(text.text, duration_text(value).text, sizeof text.text);
    return text;
}
