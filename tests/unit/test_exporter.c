// SPDX-License-Identifier: MIT
#include "unit.h"

#include <errno.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include "exporter/cpu_split.h"
#include "exporter/exposition.h"
#include "exporter/readonly.h"
#include "exporter/recent.h"
#include "observe/method_times.h"
#include "sources/cpu/sampler_rate.h"
#include "sources/waits/pace.h"

static nanos sum_of(const struct cpu_split *split)
{
    nanos sum = split->unknown_time;
    for (size_t i = 0; i < CATEGORY_COUNT; i++)
        sum += split->category_time[i];
    return sum;
}

static void the_split_follows_the_kernel_and_never_falls(G_GNUC_UNUSED void **state)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    struct cpu_split split = {0};
    nanos kernel = 7 * SECOND;
    cpu_split_skip(&split, kernel);
    for (int i = 0; i < 10000; i++) {
        for (int samples = g_rand_int_range(random, 0, 3); samples > 0; samples--) {
            enum category category = g_rand_double(random) < 0.75 ? CATEGORY_TIER4 : CATEGORY_GC;
            cpu_split_add(&split, &(struct sample){.value = MILLISECOND, .category = category});
        }
        struct cpu_split before = split;
        kernel += g_rand_int_range(random, 0, 100) * MILLISECOND;
        cpu_split_settle(&split, i % 100 == 50 ? -1 : kernel);
        for (size_t category = 0; category < CATEGORY_COUNT; category++)
            assert_true(split.category_time[category] >= before.category_time[category]);
    }
    assert_in_range(sum_of(&split), kernel - MILLISECOND, kernel);
    assert_in_range(split.category_time[CATEGORY_GC] * 100 / (kernel - 7 * SECOND), 23, 27);
}

static void add_method(GHashTable *times, const char *name, nanos time)
{
    struct method_time sample = {.name = name, .time = time};
    method_times_add(times, &sample, sizeof sample, 4096);
}

static void hot_methods_outlast_many_cold_ones(G_GNUC_UNUSED void **state)
{
    g_autoptr(GHashTable) times = method_times_new();
    add_method(times, "A.hot", SECOND);
    for (int i = 0; i < 20000; i++) {
        g_autofree char *name = g_strdup_printf("A.cold%d", i);
        add_method(times, name, 1);
    }
    g_autoptr(GPtrArray) top = method_times_sorted(times);
    assert_in_range(top->len, 100, 4096);
    assert_int_equal(((struct method_time *)top->pdata[0])->time, SECOND);
}

/* One sample a millisecond, from pids 1 and 2 in turn; every tenth has failed. */
static void fill(struct recent *recent, nanos start, int count)
{
    const struct frame *frame = frame_intern(&(struct frame){.name = "A.f"});
    for (int i = 0; i < count; i++)
        recent_add(recent, &(struct sample){.time = start + i * MILLISECOND,
                                            .value = 1,
                                            .pid = 1 + i % 2,
                                            .failed = i % 10 == 0,
                                            .depth = 1,
                                            .frames = &frame});
    frame_unref((void *)frame);
}

static void history_replays_a_window(G_GNUC_UNUSED void **state)
{
    g_autoptr(Recent) recent = recent_new(64 << 20);
    nanos start = recent_hold(recent);
    fill(recent, start, 120000);
    recent_expire(recent, start + 600 * SECOND);
    recent_add_loss(recent, &(struct loss){.time = start + 60 * SECOND, .pid = 1, .count = 5});

    struct recent_query query = {start + 40 * SECOND, start + 70 * SECOND, 1, NULL, MEASURE_CPU};
    g_autoptr(Profile) profile = recent_profile(recent, &query);
    assert_int_equal(profile->totals.samples, 15000);
    assert_int_equal(profile->totals.failed, 3000);
    assert_int_equal(profile->totals.lost, 5);
    assert_int_equal(profile->aggregates->len, 2);

    recent_release(recent, start);
    recent_expire(recent, start + 600 * SECOND);
    g_autoptr(Profile) later = recent_profile(recent, &query);
    assert_int_equal(later->totals.samples, 0);
}

static void long_waits_are_clipped_to_the_window(G_GNUC_UNUSED void **state)
{
    g_autoptr(Recent) recent = recent_new(1 << 20);
    const struct frame *frame = frame_intern(&(struct frame){.name = "A.f"});
    const int64_t threads = 100000; /* more than there is room for, one by one */
    nanos start = clock_now();
    struct sample owner = {.depth = 1, .frames = &frame}, sample = owner;
    sample.time = start;
    sample.value = 10 * SECOND;
    sample.repeats = 9;
    sample.measure = MEASURE_LOCK;
    sample.state = JAVA_BLOCKED;
    sample.class_name = "A";
    sample.owner = &owner;
    for (int64_t i = 0; i < threads; i++)
        recent_add(recent, &sample);

    struct recent_query query = {start + 5 * SECOND / 2, start + 6 * SECOND,
                                 .measure = MEASURE_LOCK};
    g_autoptr(Profile) profile = recent_profile(recent, &query);
    assert_int_equal(profile->totals.state_time[JAVA_BLOCKED], threads * 3 * SECOND);
    assert_int_equal(profile->totals.samples, threads * 3);
    const struct aggregate *aggregate = profile->aggregates->pdata[0];
    assert_string_equal(aggregate->class_name, "A");
    assert_ptr_equal(aggregate->owner->frame, frame);

    query.measure = MEASURE_CPU;
    g_autoptr(Profile) other = recent_profile(recent, &query);
    assert_int_equal(other->totals.samples, 0);
    frame_unref((void *)frame);
}

static void ticks_settle_at_what_their_share_pays_for(G_GNUC_UNUSED void **state)
{
    const nanos costs[] = {MICROSECOND, 6 * MILLISECOND, SECOND, MILLISECOND};
    struct pace pace = {.share = 0.003};
    nanos period = PACE_FASTEST, now = 0, cost = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(costs); i++) {
        for (nanos end = now + 120 * SECOND; now < end;)
            period = pace_review(&pace, period, cost += costs[i], now += period);
        nanos right = CLAMP((nanos)((double)costs[i] / pace.share), PACE_FASTEST, PACE_SLOWEST);
        assert_in_range(period, right * 9 / 10, right * 21 / 10);
    }
}

static void the_clock_passes_through_every_phase_of_the_ticks(G_GNUC_UNUSED void **state)
{
    for (nanos wanted = SAMPLER_MIN_PERIOD; wanted <= 60 * SECOND; wanted += wanted / 200) {
        nanos ticks = pace_odd(wanted, ODDITY_OF_TICKS), clock = pace_odd(wanted, ODDITY_OF_CLOCK);
        assert_in_range(ticks - clock, ticks / 150, ticks / 100);
        assert_in_range(clock, MAX(SAMPLER_MIN_PERIOD, wanted - wanted / 50), wanted);
    }
}

static void ticks_add_up_across_changes_of_pace(G_GNUC_UNUSED void **state)
{
    const nanos start = 3600 * SECOND;
    nanos now = start, counted = 0;
    for (nanos wanted = PACE_FASTEST; wanted < PACE_SLOWEST; wanted += wanted / 4) {
        nanos period = pace_align(wanted, now);
        assert_in_range(period, wanted - wanted / 100, wanted);
        now = (now / period + 1) * period;
        counted += period;
    }
    assert_in_range(counted, now - start, now - start + MILLISECOND);
}

static void full_history_says_where_it_starts(G_GNUC_UNUSED void **state)
{
    g_autoptr(Recent) recent = recent_new(64 << 10);
    nanos start = clock_now();
    fill(recent, start, 100000);
    g_autoptr(Profile) profile = recent_profile(
        recent, &(struct recent_query){start, start + 100 * SECOND, 0, NULL, MEASURE_CPU});
    assert_in_range(profile->totals.samples, 1000, 2048);
    assert_in_range((profile->end - profile->start) / MILLISECOND - profile->totals.samples, 0, 1);
}

static void any_text_is_a_valid_label(G_GNUC_UNUSED void **state)
{
    g_autofree char *text = NULL;
    size_t size;
    struct exposition out = {open_memstream(&text, &size), "x", 7};
    g_autofree char *endless = g_strnfill(100000, '"');
    expose(&out, 0.5, "a", "\"\\\n\xff", "absent", NULL, "b", "");
    expose(&out, 1e15 - 1, "a", endless);
    fclose(out.stream);
    assert_true(
        g_str_has_prefix(text, "jitctl_x{pid=\"7\",a=\"\\\"\\\\\\\\n\xef\xbf\xbd\",b=\"\"} 0.5\n"));
    assert_in_range(size, 1024, 1200);
    assert_true(g_str_has_suffix(text, "\"} 999999999999999\n"));
}

static bool writes_to_itself(void)
{
    char from = 1, to = 0;
    return process_vm_writev(getpid(), &(struct iovec){&from, 1}, 1, &(struct iovec){&to, 1}, 1,
                             0) == 1;
}

/* Asking about a process that it does not trace is harmless, and fails with ESRCH if allowed. */
static int ptrace_errno(void)
{
    return ptrace(PTRACE_GETSIGINFO, getpid(), NULL, NULL) < 0 ? errno : 0;
}

static void filter_denies_writing_to_a_process(G_GNUC_UNUSED void **state)
{
    assert_true(writes_to_itself());
    assert_int_equal(ptrace_errno(), ESRCH);
    pid_t child = fork();
    if (child == 0)
        _exit(!(readonly_enter(NULL) && !writes_to_itself() && errno == EPERM &&
                ptrace_errno() == EPERM));
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_split_follows_the_kernel_and_never_falls),
        cmocka_unit_test(hot_methods_outlast_many_cold_ones),
        cmocka_unit_test(history_replays_a_window),
        cmocka_unit_test(long_waits_are_clipped_to_the_window),
        cmocka_unit_test(ticks_settle_at_what_their_share_pays_for),
        cmocka_unit_test(the_clock_passes_through_every_phase_of_the_ticks),
        cmocka_unit_test(ticks_add_up_across_changes_of_pace),
        cmocka_unit_test(full_history_says_where_it_starts),
        cmocka_unit_test(any_text_is_a_valid_label),
        cmocka_unit_test(filter_denies_writing_to_a_process),
    };
    return cmocka_run_group_tests_name("exporter", tests, NULL, NULL);
}
