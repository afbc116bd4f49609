// SPDX-License-Identifier: MIT
/* How each method's own share differs between two profiles. Idle samples count in neither. */
#pragma once

#include "profile/profile.h"

struct change {
    const char *method;   /* the profiles' own string */
    double before, after; /* from 0 to 1 */
    double noise;         /* chance alone moves the share by this much in 1 pair of runs in 400 */
};

/* Of struct change, the largest first. The two are of one measure, or one has bare counts. */
GArray *profiles_compare(const struct profile *before, const struct profile *after);
