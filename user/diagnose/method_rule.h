// SPDX-License-Identifier: MIT
/* What the rules have in common that find a fault method by method. */
#pragma once

#include "diagnose/rules.h"

static const double method_warning = 0.10, method_critical = 0.4; /* of the CPU time */

enum {
    DESCRIBED = 3 /* methods or lines that the evidence spells out */
};

struct method_rule {
    method_cost *cost;
    void (*describe)(const struct evidence *evidence, struct finding *finding,
                     const struct hot_method *method);
    double least_share;  /* of the CPU time, for all its methods together */
    const char *summary; /* follows the first method's name */
    rule *otherwise;
};

/* Settles the rule. Returns the costliest method, if it found any. */
const struct hot_method *method_rule_apply(const struct method_rule *how,
                                           const struct evidence *evidence,
                                           struct finding *finding);
