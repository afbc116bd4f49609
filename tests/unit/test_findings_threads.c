// SPDX-License-Identifier: MIT
/* The rules about threads that wait, for a CPU or for anything else. */
#include "findings.h"

#include "observe/census.h"

TEST(waits_are_put_down_to_their_cause)
{
    evidence->thread_wait = 4 * total;
    says(expect("cpu-starved:critical")->advice, "Other processes");
    evidence->idle = evidence->cpus * evidence->length - total;
    says(expect("cpu-starved:warning")->advice, "unknown");
    evidence->quotas_above_known = false;
    says(expect("unexplained:warning")->evidence, "quota that cannot be seen");
    assert_false(examined("cpu-throttled") || examined("cpu-starved"));
    evidence->idle = 0;
    evidence->cpus = 2;
    says(expect("cpu-starved:info")->advice, "more busy threads");
    evidence->quota = (struct quota){2, 50, 45, 7 * SECOND};
    says(expect("cpu-throttled:critical")->advice, "to 5 or more");
}

TEST(handing_over_requests_is_no_starvation)
{
    evidence->thread_wait = total;
    evidence->idle = evidence->length;
    evidence->cpus = 4;
    expect("cpu-starved:warning");
    evidence->thread_turns = total / (20 * MICROSECOND);
    expect("");
    evidence->idle = 0;
    says(expect("cpu-starved:info")->evidence, "for 20us at a time");
}

TEST(an_idle_jvm_is_starved_only_if_a_thread_always_waits)
{
    evidence->cpu = evidence->thread_cpu = 5 * MILLISECOND;
    evidence->thread_wait = SECOND;
    expect("");
    evidence->thread_wait = evidence->length;
    expect("cpu-starved:critical");
}

static struct wait_site *add_wait(enum wait_reason reason, const char *method, unsigned threads)
{
    GArray *sites = evidence->waits->sites;
    struct wait_site site = {reason, .method = method, .sightings = threads * DUMPS,
                             .repeats = threads * (DUMPS - 1), .span = threads * evidence->length};
    return &g_array_index(g_array_append_val(sites, site), struct wait_site, sites->len - 1);
}

TEST(blocked_threads_cost_only_the_spare_cpus)
{
    struct wait_site *site = add_wait(REASON_LOCK, "a.B.enter", 1);
    says(expect("threads-blocked:info")->evidence, "owner is unknown");
    site->sightings = DUMPS / 5;
    expect("");
    site->sightings = 80 * DUMPS;
    site->owner = (struct wait_owner){"t", "a.B.hold", .sightings = site->sightings};
    assert_float_equal(expect("threads-blocked:critical")->cost, 6, 1e-6);
    assert_string_equal(diagnosis->findings->methods->pdata[0], "a.B.hold");
}

TEST(the_kind_of_lock_is_named_across_sites)
{
    add_wait(REASON_MONITOR, "a.B.enter", 4);
    add_wait(REASON_MONITOR, NULL, 2);
    says(expect("threads-blocked:warning")->summary, "synchronized");
    add_wait(REASON_LOCK, "a.B.lock", 2);
    says(expect("threads-blocked:warning")->summary, "for locks");
}

TEST(only_long_waits_in_a_task_are_an_alarm)
{
    struct wait_site *site = add_wait(REASON_SOCKET, "a.B.fetch", 20);
    expect("");
    assert_false(examined("threads-waiting"));
    site->wakeups = 100;
    says(expect("threads-waiting:info")->advice, "unknown");
    site->at_work = true;
    says(expect("threads-waiting:warning")->advice, "outside this JVM");
    site->wakeups = 100000;
    expect("threads-waiting:info");
}

TEST(pinning_is_an_alarm_only_while_others_need_a_carrier)
{
    add_wait(REASON_PINNED, "a.B.hold", 8)->pin = PIN_MONITOR;
    evidence->waits->carriers = 8 * DUMPS;
    expect("carriers-pinned:info");
    evidence->waits->queued = 100 * DUMPS;
    says(expect("carriers-pinned:critical")->advice, "ReentrantLock");
}

TEST(unseen_virtual_threads_may_be_waiting)
{
    evidence->waits->lacks_virtual = true;
    expect("");
    assert_false(examined("deadlock") || examined("threads-blocked") ||
                 examined("threads-waiting"));
}

TEST(a_minute_has_the_censuses_that_the_rules_want)
{
    for (unsigned threads = 1; threads <= 15000; threads++)
        assert_true(60 * SECOND / census_pause(60 * SECOND, threads) > 3);
}

TEST(one_thread_can_hold_up_all)
{
    struct wait_site *site = add_wait(REASON_FILE, "a.Journal.sync", 1);
    site->at_work = true;
    site->span = evidence->length;
    site->wakeups = 100;
    expect("");
    evidence->cpu = evidence->thread_cpu = total / 100;
    says(expect("threads-waiting:info")->advice, "device");
    site->wakeups = 10000;
    expect("");
    site->reason = REASON_SOCKET;
    site->on_event_loop = true;
    says(expect("threads-waiting:warning")->advice, "event loop");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ENTRY(waits_are_put_down_to_their_cause),
        ENTRY(handing_over_requests_is_no_starvation),
        ENTRY(an_idle_jvm_is_starved_only_if_a_thread_always_waits),
        ENTRY(blocked_threads_cost_only_the_spare_cpus),
        ENTRY(the_kind_of_lock_is_named_across_sites),
        ENTRY(only_long_waits_in_a_task_are_an_alarm),
        ENTRY(pinning_is_an_alarm_only_while_others_need_a_carrier),
        ENTRY(unseen_virtual_threads_may_be_waiting),
        ENTRY(a_minute_has_the_censuses_that_the_rules_want),
        ENTRY(one_thread_can_hold_up_all),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
