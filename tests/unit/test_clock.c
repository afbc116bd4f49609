// SPDX-License-Identifier: MIT
#include "unit.h"

#include <math.h>

#include "base/clock.h"

static nanos parsed(const char *text, nanos bare)
{
    nanos duration = -1;
    g_autoptr(GError) error = NULL;
    assert_true(duration_parse(text, bare, &duration, &error) || error_is(error, ERROR_USAGE));
    return duration;
}

static void durations_parse(void **state)
{
    (void)state;
    assert_int_equal(parsed("200us", 0), 200000);
    assert_int_equal(parsed("10ms", SECOND), 10000000);
    assert_int_equal(parsed("1.5s", 0), 1500000000);
    assert_int_equal(parsed(".25s", 0), 250000000);
    assert_int_equal(parsed("2m", 0), 120000000000);
    assert_int_equal(parsed("1h", 0), 3600000000000);
    assert_int_equal(parsed("0", 0), 0);
    assert_int_equal(parsed("3", SECOND), 3000000000);
    assert_int_equal(parsed("3", 0), -1);
}

static void nonsense_is_a_usage_error(void **state)
{
    (void)state;
    static const char *const texts[] = {
        "",    "s",    ".",     ".s",   "-1s",   "+1s", " 1s",  "1 s",   "1S",
        "1e3", "1e3s", "0x10s", "1.2.", "1.2.3", "nan", "infs", "9000h", "99999999999999999999s",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        if (parsed(texts[i], SECOND) != -1)
            fail_msg("'%s' was taken for a duration", texts[i]);
}

static void printed_durations_parse_back(void **state)
{
    (void)state;
    assert_string_equal(duration_text(1500 * MICROSECOND).text, "1.5ms");
    assert_string_equal(duration_text(100 * MILLISECOND).text, "100ms");
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < 20000; round++) {
        nanos duration = llround(pow(10, g_rand_double_range(random, 0, 16)));
        nanos back = parsed(duration_text(duration).text, 0);
        assert_in_range(back, duration - duration / 199, duration + duration / 199);
    }
}

static void instants_convert_to_the_epoch(void **state)
{
    (void)state;
    nanos before = g_get_real_time() * MICROSECOND, start = clock_now();
    clock_sleep(2 * MILLISECOND);
    assert_true(clock_now() - start >= 2 * MILLISECOND);
    assert_in_range(clock_to_epoch(start + 3600 * SECOND), before + 3590 * SECOND,
                    before + 3610 * SECOND);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(durations_parse),
        cmocka_unit_test(nonsense_is_a_usage_error),
        cmocka_unit_test(printed_durations_parse_back),
        cmocka_unit_test(instants_convert_to_the_epoch),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
