// SPDX-License-Identifier: MIT
/* What to take from a saved profile. */
#pragma once

#include "profile/filter.h"

/* Each may be left out. */
struct read_options {
    const char *event;     /* the measure's name; by default the first of which there are samples */
    bool by_thread;        /* threads are kept apart, if the file names them */
    bool idle;             /* idle samples count as any others */
    struct filter *filter; /* sees every sample */
    measure_set *held;     /* gains all the measures that the file has */
};
