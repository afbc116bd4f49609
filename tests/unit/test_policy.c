// SPDX-License-Identifier: MIT
#include "unit.h"

#include "tune/cost.h"
#include "tune/policy.h"

static const struct situation room = {0.2, ROOM_YES}, no_room = {0.2, ROOM_NO};
static const struct situation undecided = {0.2, ROOM_UNKNOWN}, healthy = {0.009, ROOM_NO};

#define HOT .count = 2000, .rising = true, .promotable = true
#define OFF .off = true, .times_off = 1, .since_switch = 2 * SECOND

static void each_row_of_the_table(void **state)
{
    static const struct {
        const struct situation *situation;
        struct body_facts body;
        enum decision expected;
    } rows[] = {
        {&room, {.gone = true, .off = true}, DECIDE_FORGET},
        {&room, {HOT, .replaced = true}, DECIDE_FORGET},
        {&room, {OFF, .replaced = true, .off_for_room = true}, DECIDE_KEEP},
        {&room, {HOT, .sampled = true}, DECIDE_PROMOTE},
        {&room, {HOT}, DECIDE_KEEP},
        {&room, {HOT, .sampled = true, .requested = true}, DECIDE_KEEP},
        {&room, {.count = 1999, .rising = true, .promotable = true, .sampled = true}, DECIDE_KEEP},
        {&room, {.count = 2000, .promotable = true, .sampled = true}, DECIDE_KEEP},
        {&room, {.count = 2000, .rising = true, .sampled = true}, DECIDE_KEEP},
        {&no_room, {HOT}, DECIDE_OFF_HOT},
        {&no_room, {HOT, .requested = true}, DECIDE_OFF_HOT},
        {&undecided, {HOT}, DECIDE_KEEP},
        {&healthy, {HOT}, DECIDE_KEEP},
        {&room, {OFF, .off_for_room = true}, DECIDE_ON_ROOM},
        {&no_room, {OFF, .off_for_room = true, .count = 2000, .sampled = true}, DECIDE_KEEP},
        {&room, {.age = 50 * SECOND}, DECIDE_OFF_COLD},
        {&room, {.age = 50 * SECOND - 1}, DECIDE_KEEP},
        {&room, {.age = 50 * SECOND, .sampled = true}, DECIDE_KEEP},
        {&healthy, {.age = 50 * SECOND}, DECIDE_KEEP},
        {&room, {OFF}, DECIDE_KEEP},
        {&room, {OFF, .count = 5000, .sampled = true}, DECIDE_ON_WARM},
        {&healthy, {OFF, .count = 10, .sampled = true}, DECIDE_ON_WARM},
    };
    (void)state;
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        enum decision decision = policy_decide(&default_policy, rows[i].situation, &rows[i].body);
        if (decision != rows[i].expected)
            fail_msg("row %zu gives %d, not %d", i, decision, rows[i].expected);
    }
}

static void a_thin_profile_is_neither_frozen_nor_promoted(void **state)
{
    (void)state;
    struct policy eager = {.recompile_count = 1, .age_cutoff = SECOND};
    struct body_facts body = {.count = 999, .rising = true, .promotable = true};
    assert_int_equal(policy_decide(&eager, &room, &body), DECIDE_KEEP);
    assert_int_equal(policy_decide(&eager, &no_room, &body), DECIDE_KEEP);
    body.count++;
    assert_int_equal(policy_decide(&eager, &room, &body), DECIDE_PROMOTE);
}

static void only_what_the_optimiser_is_done_with_is_frozen(void **state)
{
    (void)state;
    assert_false(policy_may_freeze(DECIDE_OFF_HOT, FREEZE_NOT_YET));
    assert_true(policy_may_freeze(DECIDE_OFF_HOT, FREEZE_RIPE));
    assert_false(policy_may_freeze(DECIDE_OFF_COLD, FREEZE_RIPE));
    assert_true(policy_may_freeze(DECIDE_OFF_COLD, FREEZE_COMPLETE));
    assert_true(policy_may_freeze(DECIDE_OFF_COLD, FREEZE_UNREAD));
}

static void batches_and_requests_are_bounded(void **state)
{
    (void)state;
    assert_false(policy_flushes(&default_policy, 9999, 9 * SECOND));
    assert_true(policy_flushes(&default_policy, 10000, 0));
    assert_true(policy_flushes(&default_policy, 1, 10 * SECOND));
    assert_false(policy_flushes(&default_policy, 0, 10 * SECOND));
    assert_int_equal(policy_request_room(3, 0), 5);
    assert_int_equal(policy_request_room(9, 0), 0);
    assert_int_equal(policy_request_room(0, 1), 0);
}

/* An hour in which every input changes at random, four times a second. */
static void nothing_flaps_however_the_inputs_do(void **state)
{
    (void)state;
    g_autoptr(GRand) random = g_rand_new_with_seed(4);
    struct body_facts body = {.count = 5000, .age = 100 * SECOND};
    unsigned switches = 0;
    for (nanos time = 0; time < 3600 * SECOND; time += SECOND / 4) {
        body.rising = g_rand_boolean(random);
        body.sampled = g_rand_boolean(random);
        body.since_switch += SECOND / 4;
        enum decision decision =
            policy_decide(&default_policy, g_rand_boolean(random) ? &room : &no_room, &body);
        if (decision == DECIDE_KEEP)
            continue;
        assert_true(switches == 0 || body.since_switch >= 2 * SECOND);
        body.off = decision == DECIDE_OFF_HOT || decision == DECIDE_OFF_COLD;
        body.off_for_room = decision == DECIDE_OFF_HOT;
        body.times_off += body.off;
        body.since_switch = 0;
        switches++;
    }
    assert_in_range(switches, 10, 70);
}

static void add_samples(struct cost *cost, unsigned count, unsigned one_in)
{
    for (unsigned i = 0; i < count; i++)
        cost_add(cost, &(struct sample){.value = MILLISECOND, .in_counter_site = i % one_in == 0});
}

static void cost_needs_evidence_and_follows_change(void **state)
{
    (void)state;
    struct cost cost = {0};
    add_samples(&cost, 40, 2);
    assert_float_equal(cost_recent(&cost), 0, 0);
    add_samples(&cost, 960, 2);
    assert_float_equal(cost_recent(&cost), 0.5, 0.01);
    cost_note_change(&cost);
    add_samples(&cost, 5000, 100);
    assert_float_equal(cost_recent(&cost), 0.01, 0.002);
    assert_float_equal(cost_before(&cost), 0.5, 1e-6);
    assert_float_equal(cost_after(&cost), 0.01, 1e-6);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_row_of_the_table),
        cmocka_unit_test(a_thin_profile_is_neither_frozen_nor_promoted),
        cmocka_unit_test(only_what_the_optimiser_is_done_with_is_frozen),
        cmocka_unit_test(batches_and_requests_are_bounded),
        cmocka_unit_test(nothing_flaps_however_the_inputs_do),
        cmocka_unit_test(cost_needs_evidence_and_follows_change),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
