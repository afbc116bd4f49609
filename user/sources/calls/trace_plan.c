// SPDX-License-Identifier: MIT
#include "sources/calls/trace_plan.h"

size_t plan_count_returns(const struct body_ends *ends)
{
    size_t count = 0;
    for (guint i = 0; i < ends->exits->len; i++)
        count += !g_array_index(ends->exits, struct body_exit, i).throws;
    return count;
}

static void add_exits(struct trace_plan *plan, size_t *used, const struct body_ends *ends,
                      enum point_role role)
{
    for (guint i = 0; i < ends->exits->len && *used < TRACE_POINTS; i++) {
        struct body_exit exit = g_array_index(ends->exits, struct body_exit, i);
        if (exit.throws == (role == ROLE_THROW))
            plan->points[(*used)++] = (struct probe_point){exit.address, ends->body.id, role};
    }
}

static bool returns_fit(const struct body_ends *ends)
{
    return ends->exits->len > 0 && plan_count_returns(ends) <= MAX_WATCHED_RETURNS;
}

/* Comes after the body's own points, so there is room for it only if they all had room. */
static void seal(struct trace_plan *plan, size_t *used, taddr deoptimiser)
{
    if (!deoptimiser || !plan->points[0].address || *used == TRACE_POINTS)
        return;
    plan->points[(*used)++] = (struct probe_point){deoptimiser, 0, ROLE_DEOPTIMISER};
    plan->seals = true;
}

static void watch_caller(struct trace_plan *plan, const struct body_ends *ends,
                         const struct surroundings *around)
{
    size_t used = 1;
    plan->by_callers = true;
    add_exits(plan, &used, ends, ROLE_THROW);
    seal(plan, &used, around->deoptimiser);
    plan->needed = MIN(used + 1, TRACE_POINTS);
    if (around->caller && used < TRACE_POINTS)
        plan->points[used] = (struct probe_point){around->caller, ends->body.id, ROLE_CALLER};
}

struct trace_plan plan_points(const struct body_ends *ends, const struct body_ends *earlier,
                              const struct surroundings *around)
{
    struct trace_plan plan = {0};
    size_t used = 1;
    /* With no exit recognised, not even a throw could be seen. */
    if (ends && ends->exits->len > 0) {
        plan.points[0] = (struct probe_point){ends->entry, ends->body.id, ROLE_ENTRY};
        if (!returns_fit(ends)) {
            watch_caller(&plan, ends, around);
            return plan;
        }
        add_exits(&plan, &used, ends, ROLE_RETURN);
        plan.needed = MAX(used, 2);
        add_exits(&plan, &used, ends, ROLE_THROW);
    }
    if (around->virtual_calls == VIRTUAL_SEEN)
        seal(&plan, &used, around->deoptimiser);
    if (earlier && returns_fit(earlier))
        add_exits(&plan, &used, earlier, ROLE_RETURN);
    if (around->virtual_calls == VIRTUAL_POSSIBLE)
        seal(&plan, &used, around->deoptimiser);
    return plan;
}

taddr plan_caller(taddr watched, const struct caller_count *counts, size_t count)
{
    struct caller_count busiest = {0};
    uint64_t its_calls = 0;
    for (size_t i = 0; i < count; i++) {
        if (counts[i].address == watched)
            its_calls = counts[i].calls;
        if (counts[i].calls > busiest.calls)
            busiest = counts[i];
    }
    return busiest.calls > 2 * its_calls ? busiest.address : watched;
}
