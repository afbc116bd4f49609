// SPDX-License-Identifier: MIT
/*
 *   The body is                                   Decision
 *   freed, or replaced with its counters on       forget it
 *   hot, and the optimiser has room               ask the VM to recompile it, once
 *   hot and mature, and the optimiser has none    off; on again when it has room
 *   cold, and has profiled for age_cutoff         pending; off with a batch of others
 *   half off, or off and seen to warm up          on again
 *   otherwise                                     keep it as it is
 *
 * Nothing goes off or is promoted unless counters cost min_overhead or more. Nothing goes off
 * while the optimiser has still to learn from its counters.
 *
 * A body that is off and warms up stays off if it has 1,000 counts and the optimiser has no room.
 * One that the VM wants to profile anew goes on. A body's counters go off and on together, so that
 * its branch ratios stay true.
 */
#include "tune/policy.h"

const struct policy default_policy = {
    .recompile_count = 2000,
    .age_cutoff = 50 * SECOND,
    .batch = 10000,
    .min_overhead = 0.01,
};

enum {
    MAX_UNANSWERED_REQUESTS = 8,
    MAX_DOUBLINGS = 6
};

static const nanos longest_pending = 10 * SECOND;
static const nanos shortest_stay = 2 * SECOND;

/* Each time that a body has had to go on again, it stays on twice as long. So nothing flaps, and
 * nothing is kept from an optimiser that has room. */
static bool has_stayed(const struct body_facts *body)
{
    if (body->times_off == 0)
        return true;
    unsigned doublings = body->off ? 0 : MIN(body->times_off - 1, MAX_DOUBLINGS);
    return body->since_switch >= shortest_stay << doublings;
}

static bool is_mature(const struct body_facts *body)
{
    return body->count >= MATURE_COUNT;
}

static bool is_hot(const struct policy *policy, const struct body_facts *body)
{
    return body->count >= policy->recompile_count && body->rising;
}

/* A count also rises through copies inlined into callers. Optimising a body that is not seen to run
 * would win nothing, and cost a stop and a compilation. */
static bool is_worth_a_request(const struct policy *policy, const struct body_facts *body)
{
    return body->promotable && !body->requested && (body->sampled || policy->min_overhead == 0);
}

static enum decision decide_while_off(const struct situation *situation,
                                      const struct body_facts *body)
{
    if (body->replaced)
        return DECIDE_KEEP;
    if (body->off_for_room && situation->room == ROOM_YES)
        return DECIDE_ON_ROOM;
    /* With a mature profile and no room, it would only go straight off again. */
    if (body->sampled && (situation->room == ROOM_YES || !is_mature(body)))
        return DECIDE_ON_WARM;
    return DECIDE_KEEP;
}

static enum decision decide_while_on(const struct policy *policy, const struct situation *situation,
                                     const struct body_facts *body)
{
    if (situation->overhead < policy->min_overhead)
        return DECIDE_KEEP;
    if (!is_hot(policy, body))
        return body->age >= policy->age_cutoff && !body->sampled ? DECIDE_OFF_COLD : DECIDE_KEEP;
    if (situation->room == ROOM_YES && is_mature(body) && is_worth_a_request(policy, body))
        return DECIDE_PROMOTE;
    if (situation->room == ROOM_NO && is_mature(body))
        return DECIDE_OFF_HOT;
    return DECIDE_KEEP;
}

enum decision policy_decide(const struct policy *policy, const struct situation *situation,
                            const struct body_facts *body)
{
    if (body->gone || (body->replaced && !body->off))
        return DECIDE_FORGET;
    if (body->half_off)
        return DECIDE_ON_HALF;
    if (!has_stayed(body))
        return DECIDE_KEEP;
    return body->off ? decide_while_off(situation, body) : decide_while_on(policy, situation, body);
}

/* A cold body may turn hot in a new way, and be inlined somewhere before a sample shows that. */
bool policy_may_freeze(enum decision decision, enum freezing freezing)
{
    return freezing >= (decision == DECIDE_OFF_COLD ? FREEZE_COMPLETE : FREEZE_RIPE);
}

bool policy_flushes(const struct policy *policy, uint64_t pending, nanos longest_wait)
{
    return pending > 0 && (pending >= policy->batch || longest_wait >= longest_pending);
}

/* Behind a queue a request gains nothing, and what is hot is most likely in that queue already. */
unsigned policy_request_room(unsigned unanswered, unsigned queued)
{
    return queued > 0 ? 0 : MAX_UNANSWERED_REQUESTS - MIN(unanswered, MAX_UNANSWERED_REQUESTS);
}
