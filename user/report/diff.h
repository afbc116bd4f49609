// SPDX-License-Identifier: MIT
/* The comparison of two profiles: as a table, as JSON, and as a page with a flame graph. */
#pragma once

#include <stdio.h>

#include "profile/compare.h"

struct diff {
    const struct profile *profiles[2]; /* before and after */
    const char *names[2];
    const GArray *changes;
    size_t rows; /* the most in a table */
};

typedef void diff_writer(FILE *stream, const struct diff *diff);
diff_writer diff_print, diff_print_json, diff_write_page;
