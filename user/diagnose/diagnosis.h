// SPDX-License-Identifier: MIT
/* What the evidence says: one rule a finding, each a function of the evidence alone. */
#pragma once

#include "diagnose/evidence.h"
#include "diagnose/finding.h"

/* One entry for every rule. Those that were found come first, the costliest first. */
typedef struct diagnosis {
    size_t count, found;
    struct finding *findings;
} Diagnosis;

struct diagnosis *diagnose(const struct evidence *evidence);
void diagnosis_free(struct diagnosis *diagnosis);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Diagnosis, diagnosis_free)

/* Whether `gc-bound` is likely, and would name who allocates. */
bool gc_needs_allocators(const struct evidence *evidence);
