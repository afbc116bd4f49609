// SPDX-License-Identifier: MIT
/* Diagnoses a JVM, makes the repairs that fit, and watches what comes of them. */
#pragma once

#include "fix/report.h"

#define STACK_TRACES "stack-traces"

/* The ids of the findings that have a repair. Free only the array. */
const char **fix_findings(void);

/* Watches for `duration` first. Repairs the findings that are named, or with none all that matter.
 * An interrupt ends the watching early; before any repair, it ends it all. */
bool fix_run(struct repairer *repairer, const char *const *names, nanos duration,
             struct fix_report *report, GError **error);
