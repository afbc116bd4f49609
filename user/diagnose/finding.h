// SPDX-License-Identifier: MIT
/* What one rule says. */
#pragma once

#include <glib.h>
#include <stdbool.h>

enum outcome_of_rule {
    RULE_FOUND,
    RULE_RULED_OUT,
    RULE_NOT_EXAMINED,
};

enum severity {
    SEVERITY_INFO,
    SEVERITY_WARNING,
    SEVERITY_CRITICAL,
};

enum {
    MAX_FIGURES = 4 /* with the one that ends the list */
};

/* Its text may hold names from the target: make it printable, or escape it. */
struct finding {
    const char *id; /* "counter-overhead" */
    enum outcome_of_rule outcome;
    GString *summary; /* a sentence; unless it was found, a clause that says why not */

    enum severity severity;
    double cost;   /* roughly how many CPUs' worth of work it wastes or holds up */
    bool harmless; /* it is no fault, and may stand beside hot-code */
    GString *evidence, *advice;
    GPtrArray *methods; /* names, the costliest first */
    struct figure {
        const char *key; /* NULL after the last */
        double value;
    } figures[MAX_FIGURES];
};

/* "info", "warning" or "critical". */
const char *severity_name(enum severity severity);
