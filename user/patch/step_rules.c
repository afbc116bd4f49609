// SPDX-License-Identifier: MIT
#include "patch/step_rules.h"

const struct step_rules step_rules[STEP_COUNT] = {
    [STEP_COMPILE_HUGE] = {"compile-huge", "flag set", WRITE_FLAG},
    [STEP_LOWER_CAP] = {"lower-cap", "flag set", WRITE_FLAG},
    [STEP_FLUSH_CODE] = {"flush-code", "flag set", WRITE_FLAG},
    [STEP_RAISE_CUTOFF] = {"raise-cutoff", "flag set", WRITE_FLAG},
    [STEP_EXACT_SCOPES] = {"exact-scopes", "flag set", WRITE_FLAG},
    [STEP_KEEP_TRACES] = {"keep-traces", "flag set", WRITE_FLAG},
    [STEP_COLLECT_SOFTLY] = {"collect-softly", "flag set", WRITE_FLAG},
    [STEP_RECLAIM] = {"reclaim", "unused code freed", WRITE_COUNT},
    [STEP_OWE_DISCARD] = {"owe-discard", "to be compiled anew", WRITE_COUNT},
    [STEP_UNBAR] = {"unbar", "may be optimised again", WRITE_MARK},
    [STEP_UNQUEUE] = {"unqueue", "stale mark cleared", WRITE_MARK},
    [STEP_FORGIVE] = {"forgive", "recompilations forgotten", WRITE_COUNT},
    [STEP_RESET] = {"reset", "profile emptied", WRITE_COUNT},
    [STEP_REPROFILE] = {"reprofile", "profiled anew", WRITE_COUNT},
    [STEP_DISCARD] = {"discard", "code discarded", WRITE_COUNT},
    [STEP_DEMOTE] = {"demote", "code discarded", WRITE_COUNT},
    [STEP_FOLLOW] = {"follow", "code discarded with a callee", WRITE_COUNT},
    [STEP_RECOUNT] = {"recount", "discard not counted", WRITE_COUNT},
};
