// SPDX-License-Identifier: MIT
/* What `fix` repaired, and what it left. */
#pragma once

#include "fix/repairer.h"

enum verdict {
    VERDICT_UNKNOWN, /* a dry run, or the JVM ran too little code afterwards */
    VERDICT_WORKED,
    VERDICT_FAILED,
};

/* Its text may hold names from the target. */
struct repaired {
    const char *finding, *action;
    GPtrArray *methods; /* names */
    GPtrArray *steps;   /* struct change, the repairer's */
    bool with_helper, with_collection;
    const char *lasting; /* the option that does the same from the start, or NULL */

    enum verdict verdict;
    const char *symptom;    /* NULL if nothing was measured */
    double before, after;   /* its shares of the CPU time; `after` only with a verdict */
    const char *taken_back; /* a clause that says why, or NULL */
};

struct unrepaired {
    const char *finding;
    char *reason;
    bool refused; /* it was found, and asked for by name */
};

typedef struct fix_report {
    GArray *repaired, *unrepaired;
} FixReport;

struct fix_report *fix_report_new(void);
void fix_report_free(struct fix_report *report);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FixReport, fix_report_free)

/* Adds an entry for the repairer's steps from the index `first` on, and for the methods (taddr). */
struct repaired *fix_report_add(struct fix_report *report, const struct repairer *repairer,
                                guint first, const GArray *methods);
