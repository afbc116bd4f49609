// SPDX-License-Identifier: MIT
#include "profile/measure.h"

const struct measure_spec measures[MEASURE_COUNT] = {
    [MEASURE_CPU] = {"cpu", "seconds", "sample", "of CPU time", "samples", .pprof_value = "cpu"},
    [MEASURE_CALL] = {"call", "seconds", "call", "in all", "calls", .pprof_value = "wall"},
    [MEASURE_WALL] = {"wall", "seconds", "sample", "of the threads' time", "samples", "wall",
                      .has_states = true},
    [MEASURE_LOCK] = {"lock", "seconds", "sample", "of waiting for locks", "samples", "delay",
                      .has_locks = true},
};
