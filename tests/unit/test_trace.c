// SPDX-License-Identifier: MIT
/* Choosing breakpoints, and the histogram's arithmetic. */
#include "unit.h"

#include "sources/calls/trace_plan.h"
#include "sources/calls/tracer.h"

/* Its entry is at id * 100, its returns follow, and it throws at id * 100 + 99. */
static struct body_ends body_with(uint32_t id, unsigned returns)
{
    struct body_ends ends = {{.id = id}, id * 100UL, g_array_new(0, 0, sizeof(struct body_exit))};
    for (unsigned i = 1; i <= returns; i++)
        g_array_append_vals(ends.exits, &(struct body_exit){ends.entry + i, false}, 1);
    g_array_append_vals(ends.exits, &(struct body_exit){ends.entry + 99, true}, 1);
    return ends;
}

static void points_go_by_importance(void **state G_GNUC_UNUSED)
{
    enum {
        CALLER = 7,
        DEOPTIMISER = 8
    };
    const struct {
        int returns, earlier_returns; /* -1 for no such body */
        enum virtual_calls virtual_calls;
        taddr points[TRACE_POINTS];
        size_t needed;
    } cases[] = {
        {1, -1, VIRTUAL_IMPOSSIBLE, {100, 101, 199, 0}, 2},
        {1, 2, VIRTUAL_IMPOSSIBLE, {100, 101, 199, 201}, 2},
        {3, 1, VIRTUAL_IMPOSSIBLE, {100, 101, 102, 103}, 4},
        {4, 1, VIRTUAL_IMPOSSIBLE, {100, 199, DEOPTIMISER, CALLER}, 4},
        {0, -1, VIRTUAL_IMPOSSIBLE, {100, 199, 0, 0}, 2},
        {-1, 2, VIRTUAL_SEEN, {0, 201, 202, 0}, 0},
        {-1, 4, VIRTUAL_IMPOSSIBLE, {0, 0, 0, 0}, 0},
        {1, -1, VIRTUAL_POSSIBLE, {100, 101, 199, DEOPTIMISER}, 2},
        {1, 1, VIRTUAL_POSSIBLE, {100, 101, 199, 201}, 2},
        {1, 1, VIRTUAL_SEEN, {100, 101, 199, DEOPTIMISER}, 2},
        {2, -1, VIRTUAL_SEEN, {100, 101, 102, 199}, 3},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        struct body_ends now = body_with(1, (unsigned)MAX(cases[i].returns, 0));
        struct body_ends earlier = body_with(2, (unsigned)MAX(cases[i].earlier_returns, 0));
        struct trace_plan plan = plan_points(
            cases[i].returns < 0 ? NULL : &now, cases[i].earlier_returns < 0 ? NULL : &earlier,
            &(struct surroundings){CALLER, DEOPTIMISER, cases[i].virtual_calls});
        bool seals = false;
        for (size_t n = 0; n < TRACE_POINTS; n++) {
            assert_int_equal(plan.points[n].address, cases[i].points[n]);
            seals |= cases[i].points[n] == DEOPTIMISER;
        }
        assert_int_equal(plan.seals, seals);
        assert_int_equal(plan.needed, cases[i].needed);
        assert_int_equal(plan.by_callers, cases[i].returns > MAX_WATCHED_RETURNS);
        g_array_unref(now.exits);
        g_array_unref(earlier.exits);
    }
}

static void only_a_much_busier_caller_takes_a_place(void **state G_GNUC_UNUSED)
{
    assert_int_equal(plan_caller(0, (struct caller_count[]){{1, 10}, {2, 50}, {3, 20}}, 3), 2);
    assert_int_equal(plan_caller(1, (struct caller_count[]){{3, 20}, {1, 10}}, 2), 1);
    assert_int_equal(plan_caller(1, (struct caller_count[]){{3, 21}, {1, 10}}, 2), 3);
    assert_int_equal(plan_caller(1, NULL, 0), 1);
}

static void percentiles_are_within_two_percent(void **state G_GNUC_UNUSED)
{
    for (uint64_t unit = 1; unit < 100 * SECOND; unit = unit * 7 + 1) {
        struct trace_counts counts = {.timed = 1000, .longest = 1000 * unit};
        for (uint64_t duration = unit; duration <= counts.longest; duration += unit) {
            uint32_t bucket = trace_bucket(duration);
            assert_in_range(duration, trace_bucket_start(bucket),
                            trace_bucket_start(bucket + 1) - 1);
            assert_in_range(bucket, 0, TRACE_BUCKETS - 1);
            counts.buckets[bucket]++;
        }
        assert_in_range(trace_percentile(&counts, 0.5), 490 * unit, 510 * unit);
        assert_in_range(trace_percentile(&counts, 1), 980 * unit, 1000 * unit);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(points_go_by_importance),
        cmocka_unit_test(only_a_much_busier_caller_takes_a_place),
        cmocka_unit_test(percentiles_are_within_two_percent),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
