// SPDX-License-Identifier: MIT
/* A page's timeline, on which a period is chosen, and the form that does the same by keyboard. */
#pragma once

#include "exporter/pages/view.h"

/* `episodes` are those of the timeline's range.  */
void timeline_write(FILE *stream, const struct view *view, const GArray *readings,
                    const GPtrArray *episodes, measure_set offered);

enum {
    TIMELINE_STEPS = 360
};
