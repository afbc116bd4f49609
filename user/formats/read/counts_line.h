// SPDX-License-Identifier: MIT
/* The sentence of summary_counts, where a file has those numbers nowhere else. */
#pragma once

#include "profile/profile.h"

struct counts_line {
    double samples, lost;
    bool has_lost;
    nanos duration; /* 0 if it gives none */
};

/* False unless there is one for that measure near the start of the text. */
bool counts_line_parse(const char *text, size_t size, enum measure measure,
                       struct counts_line *line);
