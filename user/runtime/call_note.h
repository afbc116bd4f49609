// SPDX-License-Identifier: MIT
/* What one sample shows of a virtual or an interface call in optimised code. Only a VM that
 * dispatches in the caller's own code gives these. */
#pragma once

#include <stdbool.h>

#include "base/address.h"

enum call_sign {
    SIGN_NONE,
    SIGN_DISPATCHING,

    /* In a callee that does next to nothing. The call... */
    SIGN_FORESEEN,   /* was compiled for no other method, as far as is known */
    SIGN_UNFORESEEN, /* was compiled for another, and inlines nothing */
    SIGN_PAST_GUARD, /* inlines a method, which may run without a sample that shows it */
    CALL_SIGNS
};

struct call_note {
    taddr method; /* that has the call */
    uint32_t bci;
    enum call_sign sign;
    bool enters; /* at the callee's first instruction, where the cost of the jump shows */
};
