// SPDX-License-Identifier: MIT
/* The rules about the compilers and their code. */
#include "findings.h"

static void profiled(int percent, int in_counters)
{
    hot("a.B.slow", 3, percent)->counter_time = evidence->samples.counter_time =
        total / 100 * in_counters;
}

TEST(a_cap_stands_before_its_cost)
{
    strcpy(evidence->health.capped_by, "-XX:Cap");
    evidence->health.top_tier = 3;
    evidence->verdict.state = OPTIMISER_CAPPED;
    profiled(100, 50);
    says(expect("tier-capped:critical counter-overhead:critical")->advice, "without -XX:Cap");
    const struct finding *counters = &diagnosis->findings[1];
    says(counters->advice, "jitctl patch 42 --all");
    assert_string_equal(counters->methods->pdata[0], "a.B.slow");
    assert_true(counters->figures[1].value < 2 && counters->figures[2].value > 2);
    evidence->handovers = 200;
    expect("tier-capped:critical counter-overhead:critical");
    says(diagnosis->findings[1].evidence, "at least");
    assert_null(diagnosis->findings[1].figures[2].key);

    evidence->cpu = 10 * MILLISECOND;
    expect("tier-capped:info");
}

TEST(warming_up_is_no_alarm)
{
    profiled(60, 30);
    evidence->uptime = 10 * SECOND;
    evidence->rise.compilations = 900;
    evidence->optimiser.cpu = spend(CATEGORY_COMPILER, 30);
    evidence->optimiser.first_queue = evidence->optimiser.least_queue = 20;
    evidence->optimiser.last_queue = 200;
    expect("warming-up:info compiler-backlog:info counter-overhead:info");

    evidence->uptime = 600 * SECOND;
    says(expect("compiler-backlog:critical counter-overhead:info")->evidence, "20 to 200");
    evidence->optimiser.first_queue = 400;
    expect("unexplained:info counter-overhead:info");
    says(diagnosis->findings[1].advice, "Leave them on");
    assert_false(examined("warming-up") || examined("deopt-storm") || examined("compiler-backlog"));
}

TEST(only_measured_progress_passes_by_itself)
{
    profiled(50, 0);
    keep_compiling();
    evidence->early.category_time[CATEGORY_TIER3] = evidence->early.category_time[CATEGORY_TIER4] =
        total / 4;
    says(expect("warming-up:info")->advice, "did not show");
    evidence->optimiser.least_queue = 0;
    expect("unexplained:info");
    keep_compiling();
    evidence->uptime = 300 * SECOND;
    expect("unexplained:info");

    evidence->early.category_time[CATEGORY_TIER3] = total * 4 / 10;
    evidence->early.category_time[CATEGORY_TIER4] = total / 10;
    says(expect("warming-up:info")->advice, "passes by itself");
    evidence->has_edits = true;
    says(expect("warming-up:info patched:info")->advice, "did not show");
    evidence->has_edits = false;
    evidence->uptime = 13 * 60 * SECOND;
    expect("unexplained:info");
}

TEST(code_that_was_optimised_before_is_not_warming_up)
{
    evidence->relapsed_time = spend(CATEGORY_INTERPRETER, 40);
    keep_compiling();
    expect("unexplained:info");
    assert_false(examined("deopt-storm") || examined("huge-method"));
}

TEST(a_stranded_method_is_unexplained_whatever_else_goes_on)
{
    struct hot_method *method = hot("a.B.held", TIER_INTERPRETER, 80);
    method->uncompiled_time = method->tier_time[TIER_INTERPRETER];
    keep_compiling();
    assert_string_equal(expect("unexplained:critical")->methods->pdata[0], "a.B.held");
    assert_false(examined("not-compilable"));
    evidence->health.code.free = 70 << 20;
    expect("unexplained:critical");
    strcpy(evidence->health.capped_by, "-XX:Cap");
    evidence->health.top_tier = 1;
    expect("tier-capped:critical unexplained:critical");
}

TEST(trivial_methods_and_light_loads_are_no_finding)
{
    evidence->health.trivial_tier = 1;
    hot("a.B.getter", 1, 40);
    expect("");
    spend(CATEGORY_INTERPRETER, 50);
    keep_compiling();
    evidence->length = 100 * SECOND;
    expect("");
}

TEST(patches_are_told_by_whether_the_optimiser_works)
{
    profiled(70, 0);
    evidence->has_edits = true;
    evidence->patched_time = total * 7 / 10;
    g_array_index(evidence->methods, struct hot_method, 0).patched_time = evidence->patched_time;
    keep_compiling();
    says(expect("patched:critical")->advice, "`jitctl restore 42` lets");
    evidence->optimiser.low_priority = true;
    says(expect("patched:info")->advice, "Leave them off");
}

TEST(counters_that_cannot_be_found_are_not_examined)
{
    evidence->samples.sites_unknown_time = total / 2;
    expect("");
    assert_false(examined("counter-overhead"));
}

TEST(the_vm_says_which_tiers_are_optimised)
{
    hot("a.B.warm", 2, 60);
    keep_compiling();
    expect("warming-up:info");
    evidence->tiers.first_optimised = 2;
    expect("");
    hot("a.B.cold", 1, 30);
    says(expect("warming-up:info")->evidence, "30% of the CPU time went to code that is not");
}

TEST(a_starved_compiler_is_no_backlog)
{
    profiled(30, 2);
    evidence->optimiser.starved = evidence->optimiser.low_priority = true;
    evidence->optimiser.least_queue = evidence->optimiser.last_queue = 500;
    says(expect("compiler-stalled:warning")->advice, "chrt --other -p 0 50");
    evidence->optimiser.low_priority = false;
    says(expect("compiler-stalled:warning")->advice, "renice -n -10 -p 50");
    evidence->optimiser.cpu = total / 10;
    says(expect("compiler-stalled:warning")->advice, "The whole JVM");
}

TEST(a_stuck_compiler_names_its_method)
{
    evidence->optimiser.task_method = g_strdup("a.B.hard");
    evidence->optimiser.task_age = evidence->length;
    evidence->optimiser.task_time = SECOND;
    expect("");
    assert_false(examined("compiler-stalled"));
    evidence->optimiser.task_time = 4 * SECOND;
    says(expect("compiler-stalled:warning")->advice, "unknown");
    evidence->optimiser.cpu = 4 * SECOND;
    says(expect("compiler-stalled:warning")->advice, "EXCLUDE,a.B::hard");
}

TEST(a_cache_counts_once_it_holds_compilation_back)
{
    evidence->health.code.has_filled = true;
    expect("");
    hot("a.B.slow", TIER_INTERPRETER, 60);
    says(expect("code-cache-full:critical")->advice, "CACHE=480m.");
    keep_compiling();
    expect("warming-up:info");
    evidence->health.code.free = 40 << 20;
    says(expect("code-cache-full:critical")->summary, "short of space");
    evidence->health.compiler_off = true;
    evidence->verdict.state = OPTIMISER_NO_SPACE;
    says(expect("code-cache-full:critical")->advice, "FLUSH");
}

TEST(huge_starts_above_the_limit_and_is_not_warming_up)
{
    struct hot_method *method = hot("a.B.big", TIER_INTERPRETER, 30);
    keep_compiling();
    method->limits.bytecode_size = 8000;
    expect("warming-up:info");
    method->limits.bytecode_size = 8001;
    says(expect("huge-method:warning")->summary, "a.B.big");
    method->limits.size_limit = 0;
    expect("warming-up:info");
}

TEST(a_lost_request_counts_only_if_nothing_was_compiled)
{
    struct hot_method *method = hot("a.B.archived", 0, 20);
    method->limits.request_lost = true;
    says(expect("not-compilable:warning")->evidence, "marked it as queued");
    method->tier_time[3] = MILLISECOND;
    expect("unexplained:info");
}

TEST(barred_methods_are_ranked_and_told_apart)
{
    hot("a.B.cold", 1, 1)->limits.no_optimiser = true;
    hot("a.B.second", 1, 10)->limits.no_optimiser = true;
    struct hot_method *method = hot("a.B.first", 1, 40);
    method->limits.no_optimiser = true;
    evidence->health.totals.failed_compilations = 1;
    const struct finding *finding = expect("not-compilable:critical");
    assert_int_equal(finding->methods->len, 2);
    assert_string_equal(finding->methods->pdata[0], "a.B.first");
    says(finding->advice, "LOG");
    method->limits.may_be_excluded = true;
    says(expect("not-compilable:critical")->advice, "unknown");
    evidence->health.totals.failed_compilations = 0;
    says(expect("not-compilable:critical")->advice, "restart without any");
    assert_null(strstr(diagnosis->findings->advice->str, "jitctl fix"));
    method->decompiles = 401;
    method->limits.past_cutoff = true;
    says(expect("not-compilable:critical")->advice, "`jitctl fix 42`");
    says(expect("not-compilable:critical")->advice, "unknown");
    evidence->uptime = 3600 * SECOND;
    says(expect("not-compilable:critical")->advice, "CUTOFF");
}

TEST(a_stale_call_is_not_megamorphic)
{
    add_spot(evidence->calls, "a.B.visit", 0.6, false);
    expect("megamorphic-call:warning");
    struct stale_call call = {.method = g_strdup("a.B.visit"), g_strdup("a.C"), .time = total / 2};
    g_array_append_val(evidence->stale_calls, call);
    says(expect("stale-profile:warning")->evidence, "only a.C");
    g_array_index(evidence->stale_calls, struct stale_call, 0).is_doubtful = true;
    expect("");
    assert_false(examined("stale-profile") || examined("megamorphic-call"));
    g_array_index(evidence->stale_calls, struct stale_call, 0).is_doubtful = false;
    evidence->has_callers = false;
    expect("");
    assert_false(examined("stale-profile") || examined("exception-storm"));
}

TEST(a_stale_call_of_a_getter_costs_its_caller_too)
{
    struct stale_call call = {.method = g_strdup("a.B.visit"), g_strdup("a.C"), .time = total / 3};
    g_array_append_val(evidence->stale_calls, call);
    expect("stale-profile:info");
    g_array_index(evidence->stale_calls, struct stale_call, 0).trivial_time = call.time;
    expect("stale-profile:warning");
}

TEST(a_cache_without_flushing_is_named_before_it_fills)
{
    evidence->health.code.never_flushed = true;
    expect("");
    evidence->health.code.free = 120 << 20;
    expect("");
    evidence->code_growth = 4 << 20;
    says(expect("code-cache-full:warning")->advice, "`jitctl fix 42`");
    evidence->health.code.never_flushed = false;
    expect("");
}

TEST(a_few_deoptimisations_are_no_storm)
{
    struct hot_method *method = hot("a.B.fickle", TIER_TOP, 50);
    method->tier_time[3] = spend(CATEGORY_TIER3, 9);
    method->deopt_time = spend(CATEGORY_NATIVE, 2);
    method->new_decompiles = 3;
    method->new_traps = 40;
    expect("");
    method->new_decompiles = method->decompiles = 9;
    expect("");
    method->decompiles = 20;
    method->trap_reasons = g_strdup("class_check");
    says(expect("deopt-storm:warning")->evidence, "class_check");
    says(diagnosis->findings->advice, "unknown");
    method->new_branch_traps = 8;
    says(expect("deopt-storm:warning")->advice, "GUESS");
    method->new_branch_traps = method->new_decompiles = 0;
    method->new_traps = 50000;
    says(expect("deopt-storm:warning")->evidence, "10000 times a second");
    method->new_traps = 0;
    method->decompiles = 1;
    method->bodies = 12;
    says(expect("deopt-storm:warning")->advice, "call site");
    method->bodies = 1;
    method->deopt_time += spend(CATEGORY_NATIVE, 18);
    says(expect("deopt-storm:warning")->evidence, "20% of the CPU time falling back");
    says(diagnosis->findings->advice, "unknown");
    add_spot(evidence->traps, "a.B.fickle", 0.2, true);
    says(expect("deopt-storm:warning")->advice, "GUESS");
}

TEST(dispatch_counts_by_call_not_in_sum)
{
    for (int i = 0; i < 8; i++) {
        struct hot_spot call = {g_strdup("a.B.visit"), .line = 10 + i, .amount = 0.06};
        g_array_append_val(evidence->calls, call);
    }
    expect("");
    assert_false(examined("megamorphic-call"));
    g_array_index(evidence->calls, struct hot_spot, 0).amount = 0.5;
    says(expect("megamorphic-call:warning")->evidence, "line 10, spends 25%");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ENTRY(a_cap_stands_before_its_cost),
        ENTRY(warming_up_is_no_alarm),
        ENTRY(only_measured_progress_passes_by_itself),
        ENTRY(code_that_was_optimised_before_is_not_warming_up),
        ENTRY(a_stranded_method_is_unexplained_whatever_else_goes_on),
        ENTRY(trivial_methods_and_light_loads_are_no_finding),
        ENTRY(patches_are_told_by_whether_the_optimiser_works),
        ENTRY(counters_that_cannot_be_found_are_not_examined),
        ENTRY(the_vm_says_which_tiers_are_optimised),
        ENTRY(a_starved_compiler_is_no_backlog),
        ENTRY(a_stuck_compiler_names_its_method),
        ENTRY(a_cache_counts_once_it_holds_compilation_back),
        ENTRY(huge_starts_above_the_limit_and_is_not_warming_up),
        ENTRY(a_lost_request_counts_only_if_nothing_was_compiled),
        ENTRY(barred_methods_are_ranked_and_told_apart),
        ENTRY(a_stale_call_is_not_megamorphic),
        ENTRY(a_stale_call_of_a_getter_costs_its_caller_too),
        ENTRY(a_cache_without_flushing_is_named_before_it_fills),
        ENTRY(a_few_deoptimisations_are_no_storm),
        ENTRY(dispatch_counts_by_call_not_in_sum),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
