// SPDX-License-Identifier: MIT
#include "profile/measure.h"

const struct measure_spec measures[MEASURE_COUNT] = {
    [MEASURE_CPU] = {"cpu", "seconds", "sample", "of CPU time", "samples", "cpu"},
    [MEASURE_CALL] = {"call", "seconds", "call", "in all", "calls", "wall"},
};
