// SPDX-License-Identifier: MIT
#include "unit.h"

#include <unistd.h>

#include "sources/counters/rates.h"

static void counts_rise_across_a_wrap_and_may_step_back(void **state)
{
    (void)state;
    assert_int_equal(count_delta(8, 8 + 5 * 8, 3), 5);
    assert_int_equal(count_delta(8, 8 | 4, 3), 0); /* only the carry bit changed */
    assert_int_equal(count_delta(UINT32_MAX - 1, 4, 1), 3);
    assert_int_equal(count_delta(0, 3U << 30U, 0), 3U << 30U);
    assert_int_equal(count_delta(1000, 400, 1), -300);
    assert_int_equal(count_delta(1, UINT32_MAX, 0), -2);
}

/* The target is this process, and the model a 64-bit count. */
static void a_followed_word_agrees_with_a_count_that_never_wraps(void **state)
{
    (void)state;
    static volatile uint32_t word = 12345 << 3;
    g_autoptr(Target) self = target_open(getpid(), NULL);
    g_autoptr(Sweeper) sweeper = sweeper_open();
    g_autoptr(Rates) rates = rates_new(sweeper, self);
    g_autoptr(GRand) random = g_rand_new_with_seed(5);
    struct total total = {.words = {{(taddr)&word, 3, 0}}};

    assert_true(rates_follow_total(rates, &total));
    assert_true(rates_sweep(rates, NULL));
    assert_false(rates_measured(rates, &total));
    int64_t model = 0;
    for (int i = 0; i < 100; i++) {
        int32_t step = g_rand_int_range(random, -(1 << 20), 1 << 28);
        model += step;
        word += (uint32_t)step << 3U;
        assert_true(rates_sweep(rates, NULL));
    }
    assert_true(rates_measured(rates, &total));
    double seconds = to_seconds(rates_time(rates));
    assert_int_equal(rates_of_total(rates, &total) * seconds + 0.5, model);

    struct count made_meanwhile = {70, (taddr)&model};
    assert_int_equal(rates_of_count(rates, made_meanwhile) * seconds + 0.5, 70);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(counts_rise_across_a_wrap_and_may_step_back),
        cmocka_unit_test(a_followed_word_agrees_with_a_count_that_never_wraps),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
