// SPDX-License-Identifier: MIT
/* What to do about one body. These are functions of their arguments. */
#pragma once

#include "base/clock.h"
#include "runtime/sites.h"

struct policy {
    uint64_t recompile_count;
    nanos age_cutoff; /* in the target's CPU time */
    uint64_t batch;
    double min_overhead; /* a share of the target's CPU time */
};

extern const struct policy default_policy;

/* What is known of the whole JVM. */
struct situation {
    double overhead; /* the share of its CPU time that counters cost lately */
    enum {
        ROOM_UNKNOWN,
        ROOM_YES,
        ROOM_NO
    } room; /* whether the optimiser can take more work */
};

struct body_facts {
    bool gone;     /* freed */
    bool replaced; /* no new call enters it */
    bool off;
    bool half_off;     /* a switch was cut short */
    bool off_for_room; /* it was switched off while hot */

    uint64_t count; /* calls and loop iterations */
    bool rising;    /* the count has moved lately */
    bool sampled;   /* CPU samples have fallen in it lately */
    nanos age;      /* the target's CPU time since it began to profile, or last went on */

    bool promotable;
    bool requested; /* the VM has been asked to recompile it, whatever came of that */

    nanos since_switch; /* on the clock, since it last went off or on */
    unsigned times_off;
};

enum decision {
    DECIDE_KEEP,
    DECIDE_FORGET,
    DECIDE_PROMOTE,
    DECIDE_OFF_HOT,
    DECIDE_OFF_COLD, /* pending, until policy_flushes */
    DECIDE_ON_ROOM,
    DECIDE_ON_WARM,
    DECIDE_ON_HALF,
    DECIDE_ON_NEEDED, /* see policy_may_freeze */
};

enum decision policy_decide(const struct policy *policy, const struct situation *situation,
                            const struct body_facts *body);

/* Whether a body that the table would switch off may lose its counters yet. */
bool policy_may_freeze(enum decision decision, enum freezing freezing);

/* Whether the cold bodies that are pending go off now. */
bool policy_flushes(const struct policy *policy, uint64_t pending, nanos longest_wait);

/* How many more recompilations may be asked for, while `unanswered` are, and while the optimiser
 * has `queued` tasks of the VM's own waiting for each thread. */
unsigned policy_request_room(unsigned unanswered, unsigned queued);
