// SPDX-License-Identifier: MIT
#include "profile/state.h"

const char *java_state_name(enum java_state state)
{
    static const char *const names[JAVA_STATE_COUNT] = {
        "unknown", "running",  "runnable", "blocked",   "parked",
        "waiting", "sleeping", "io",       "safepoint",
    };
    return names[state];
}
