// SPDX-License-Identifier: MIT
/* The ranking of findings, what is not examined, and the rules about the application's work. */
#include "findings.h"

TEST(health_rules_everything_out)
{
    expect("");
    assert_int_equal(diagnosis->count, 28);
    for (size_t i = 0; i < diagnosis->count; i++)
        assert_int_equal(diagnosis->findings[i].outcome, RULE_RULED_OUT);
}

TEST(a_glimpse_shows_a_state_but_no_rate)
{
    evidence->length = 5 * MILLISECOND;
    evidence->cpu = evidence->thread_cpu = MILLISECOND;
    evidence->thread_wait = evidence->rise.safepoint_time = 4 * MILLISECOND;
    evidence->samples = (struct totals){0};
    expect("");
    assert_false(examined("cpu-starved") || examined("safepoint-pauses") || examined("gc-bound"));
    assert_true(examined("tier-capped") && examined("code-cache-full") && examined("patched"));
    evidence->stopped = STOPPED_BY_SIGNAL;
    expect("cpu-starved:critical");
}

TEST(the_unknown_is_never_ruled_out)
{
    evidence->sampled = evidence->quota_known = evidence->waits_known = false;
    evidence->samples = (struct totals){0};
    evidence->rise.collections = evidence->rise.safepoint_time = HEALTH_UNKNOWN;
    evidence->health.code.free = HEALTH_UNKNOWN;
    evidence->optimiser = evidence->baseline =
        (struct compiler_evidence){.last_queue = HEALTH_UNKNOWN};
    evidence->censuses = evidence->waits->dumps = 0;
    evidence->memory.process.known = false;
    expect("");
    for (size_t i = 0; i < diagnosis->count; i++)
        assert_int_equal(examined(diagnosis->findings[i].id),
                         g_str_equal(diagnosis->findings[i].id, "tier-capped") ||
                             g_str_equal(diagnosis->findings[i].id, "patched"));
}

TEST(exceptions_may_hide_in_the_kernel_or_in_failed_stacks)
{
    spend(CATEGORY_KERNEL, 20);
    expect("");
    assert_true(examined("exception-storm"));
    evidence->throw_time = spend(CATEGORY_NATIVE, 4);
    expect("");
    assert_true(examined("exception-storm"));
    evidence->throws_by_name = true;
    expect("");
    assert_false(examined("exception-storm"));
    evidence->throw_time = 0;
    evidence->samples.failed = 200;
    expect("");
    assert_false(examined("exception-storm"));
}

TEST(what_a_vm_does_not_show_is_not_examined)
{
    evidence->health.unseen[SIGHT_DISPATCH] = "it has no stubs";
    add_spot(evidence->calls, "a.B.call", 1, false);
    expect("");
    assert_true(!examined("megamorphic-call") && examined("stale-profile"));
}

TEST(hot_code_stands_beside_small_faults_only)
{
    add_work(WORK_OWN, "a.B.page", 20);
    add_work(WORK_REGEX, "a.B.check", 70);
    const struct finding *finding = expect("hot-code:info");
    assert_string_equal(finding->methods->pdata[0], "a.B.check");
    says(finding->advice, "backtrack");
    add_spot(evidence->calls, "a.B.check", 0.2, false);
    expect("megamorphic-call:info");
    g_array_set_size(evidence->calls, 0);
    struct hot_method *huge = hot("a.B.huge", TIER_INTERPRETER, 5);
    huge->limits.bytecode_size = 9000;
    expect("hot-code:info huge-method:info");
    huge->tier_time[TIER_INTERPRETER] += spend(CATEGORY_INTERPRETER, 10);
    expect("huge-method:warning");
}

TEST(an_alarm_stands_above_costlier_info)
{
    spend(CATEGORY_GC, 30);
    hot("a.B.huge", TIER_INTERPRETER, 15)->limits.bytecode_size = 9000;
    expect("huge-method:warning gc-bound:info");
}

TEST(new_classes_are_no_alarm_at_the_start)
{
    add_work(WORK_FINDING_CLASS, "a.B.plugins", 40);
    says(expect("class-loading:warning")->advice, "Search once");
    add_work(WORK_DEFINING_CLASS, "a.B.plugins", 30);
    says(expect("class-loading:info")->advice, "starting");
    evidence->uptime = 3600 * SECOND;
    says(expect("class-loading:critical")->advice, "generated");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ENTRY(health_rules_everything_out),
        ENTRY(a_glimpse_shows_a_state_but_no_rate),
        ENTRY(the_unknown_is_never_ruled_out),
        ENTRY(exceptions_may_hide_in_the_kernel_or_in_failed_stacks),
        ENTRY(what_a_vm_does_not_show_is_not_examined),
        ENTRY(hot_code_stands_beside_small_faults_only),
        ENTRY(an_alarm_stands_above_costlier_info),
        ENTRY(new_classes_are_no_alarm_at_the_start),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
