// SPDX-License-Identifier: MIT
/* One run of `fix`. fix.c chooses and makes its repairs, and follow.c judges them. */
#pragma once

#include "diagnose/diagnosis.h"
#include "fix/repair.h"
#include "fix/report.h"
#include "fix/watch.h"

struct attempt {
    const struct repair *repair;
    struct treatment treatment;
    guint entry;      /* in the report */
    guint first, end; /* of the repairer's steps */
    /* The highest id among its methods' bodies so far, and when its verdict's look began. */
    uint32_t newest, judged;
};

struct run {
    struct repairer *repairer;
    struct fix_report *report;
    const char *const *names;
    struct watch *watch;
    struct evidence *evidence; /* from before any repair, as is the next */
    struct diagnosis *diagnosis;
    GArray *attempts;
    uint32_t newest_body; /* its id, before any repair */
    const char *harm;
    unsigned looks_due; /* without that harm, to show that it has passed */
};

static inline const struct finding *finding_of(const struct diagnosis *diagnosis, const char *id)
{
    const struct finding *finding = diagnosis->findings;
    while (!g_str_equal(finding->id, id))
        finding++;
    return finding;
}

static inline bool matters(const struct finding *finding)
{
    return finding->outcome == RULE_FOUND && finding->severity >= SEVERITY_WARNING;
}

static inline void leave(struct run *run, const char *finding, const char *reason, bool refused)
{
    struct unrepaired entry = {finding, g_strdup(reason), refused};
    g_array_append_val(run->report->unrepaired, entry);
}

static inline double share_of(const struct attempt *attempt, const struct evidence *evidence)
{
    return evidence_share(evidence, attempt->repair->cost(evidence, &attempt->treatment));
}

/* The highest id among the bodies of those methods, or with none of all. */
uint32_t newest_body(const struct runtime *runtime, const GArray *methods);

/* Gives each attempt its verdict, and takes back those that failed. */
bool follow_repairs(struct run *run, nanos duration, GError **error);
