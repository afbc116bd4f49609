// SPDX-License-Identifier: MIT
/* Why a method has no body, as far as the VM shows it. */
#pragma once

#include "runtime/health.h"
#include "runtime/trace.h"

struct obstacle {
    char reason[160]; /* a clause; empty if nothing is known to keep the VM from compiling it */
    bool lasting;     /* waiting is of no use */
    bool bars_all;    /* it keeps the method's callers from being compiled too */
};

struct obstacle obstacle_of(const struct method_ref *method, const struct health *health,
                            const struct method_limits *limits);
