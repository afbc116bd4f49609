// SPDX-License-Identifier: MIT
/* Each test spoils the evidence of a healthy JVM in one way, and expects exactly what follows. */
#include "unit.h"

#include "diagnose/diagnosis.h"
#include "observe/census.h"

static const nanos total = 10 * SECOND; /* of CPU time: two CPUs of eight, for five seconds */

enum {
    DUMPS = 50
};

static struct evidence *evidence;
static struct diagnosis *diagnosis;

static int healthy(void **state G_GNUC_UNUSED)
{
    evidence = evidence_new();
    evidence->remedies = (struct remedies){
        .code_cache_size = "CACHE=",
        .heap_size = "HEAP",
        .code_cache_flushing = "FLUSH",
        .compile_huge_methods = "HUGE",
        .no_speculation = "GUESS",
        .no_decompile_limit = "CUTOFF",
        .exclude_method = "EXCLUDE,",
        .compiler_commands = "COMMANDS",
        .log_compilation = "LOG",
        .log_safepoints = "PAUSES",
        .log_collections = "COLLECTIONS",
        .poll_in_loops = "POLL",
        .fresh_archive = "ARCHIVE",
    };
    evidence->pid = 42;
    evidence->memory.process.known = true;
    evidence->length = 5 * SECOND;
    evidence->uptime = 60 * SECOND;
    evidence->cpus = 8;
    evidence->cpu = evidence->thread_cpu = total;
    evidence->sampled = evidence->quota_known = evidence->waits_known = true;
    evidence->quotas_above_known = evidence->sites_known = evidence->may_patch = true;
    evidence->has_callers = evidence->may_repair = true;
    evidence->knows_own_work = evidence->health.shows_type_searches = true;
    evidence->samples = (struct totals){.samples = 1000, .value = total};
    evidence->samples.category_time[CATEGORY_TIER4] = total;
    evidence->health.top_tier = evidence->tiers.first_optimised = TIER_TOP;
    evidence->health.code = (struct code_space){.capacity = 240 << 20, .free = 200 << 20};
    evidence->verdict.settled = true;
    evidence->baseline = evidence->optimiser =
        (struct compiler_evidence){.present = true, .tid = 50, .threads = 1};
    evidence->censuses = evidence->waits->dumps = DUMPS;
    evidence->waits->threads = 100;
    return 0;
}

static int tear_down(void **state G_GNUC_UNUSED)
{
    g_clear_pointer(&diagnosis, diagnosis_free);
    g_clear_pointer(&evidence, evidence_free);
    return 0;
}

static nanos spend(enum category category, int percent)
{
    evidence->samples.category_time[CATEGORY_TIER4] -= total / 100 * percent;
    evidence->samples.category_time[category] += total / 100 * percent;
    return total / 100 * percent;
}

static struct hot_method *hot(const char *name, int tier, int percent)
{
    struct hot_method method = {
        .name = g_strdup(name),
        .limits = {.bytecode_size = 100, .size_limit = 8000, .decompile_limit = 400},
        .profile_span = evidence->length,
    };
    method.tier_time[tier] = spend((enum category)tier, percent);
    g_array_append_val(evidence->methods, method);
    return &g_array_index(evidence->methods, struct hot_method, evidence->methods->len - 1);
}

static void profiled(int percent, int in_counters)
{
    hot("a.B.slow", 3, percent)->counter_time = evidence->samples.counter_time =
        total / 100 * in_counters;
}

/* `expected` lists "id:severity" in order. Returns the first finding. */
static const struct finding *expect(const char *expected)
{
    diagnosis_free(diagnosis);
    diagnosis = diagnose(evidence);
    g_autoptr(GString) found = g_string_new(NULL);
    for (size_t i = 0; i < diagnosis->count; i++) {
        const struct finding *finding = &diagnosis->findings[i];
        assert_true(finding->summary->len > 0);
        if (i >= diagnosis->found)
            continue;
        assert_true(finding->evidence->len > 0 && finding->advice->len > 0);
        g_string_append_printf(found, "%s%s:%s", i ? " " : "", finding->id,
                               severity_name(finding->severity));
    }
    assert_string_equal(found->str, expected);
    return diagnosis->findings;
}

static void says(const GString *text, const char *part)
{
    if (!strstr(text->str, part))
        fail_msg("'%s' is not in: %s", part, text->str);
}

static bool examined(const char *id)
{
    for (size_t i = 0; i < diagnosis->count; i++)
        if (g_str_equal(diagnosis->findings[i].id, id))
            return diagnosis->findings[i].outcome != RULE_NOT_EXAMINED;
    fail_msg("no rule is named %s", id);
}

static void keep_compiling(void)
{
    evidence->rise.compilations = 100;
    evidence->optimiser.least_queue = evidence->optimiser.last_queue = 3;
}

static void add_spot(GArray *spots, const char *method, double amount, bool at_branch)
{
    struct hot_spot spot = {g_strdup(method), .line = 7, .amount = amount, .at_branch = at_branch};
    g_array_append_val(spots, spot);
}

#define TEST(name) static void name(void **state G_GNUC_UNUSED)

TEST(health_rules_everything_out)
{
    expect("");
    assert_int_equal(diagnosis->count, 28);
    for (size_t i = 0; i < diagnosis->count; i++)
        assert_int_equal(diagnosis->findings[i].outcome, RULE_RULED_OUT);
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
    expect("megamorphic-call:warning");
    assert_false(examined("stale-profile"));
    g_array_index(evidence->stale_calls, struct stale_call, 0).is_doubtful = false;
    evidence->has_callers = false;
    expect("");
    assert_false(examined("stale-profile") || examined("exception-storm"));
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

TEST(pauses_for_garbage_are_reported_once)
{
    spend(CATEGORY_GC, 70);
    evidence->rise.safepoint_time = evidence->rise.collection_time = 3 * SECOND;
    expect("gc-bound:critical");
    evidence->rise.safepoint_time += SECOND;
    expect("gc-bound:critical safepoint-pauses:warning");
    says(diagnosis->findings[1].advice, "PAUSES");
    evidence->rise.safepoints = evidence->rise.collections = 20;
    expect("gc-bound:critical safepoint-pauses:warning");
    evidence->rise.safepoints = evidence->rise.collections = 1000;
    expect("gc-bound:critical");
}

TEST(a_larger_heap_is_only_for_a_full_one)
{
    evidence->rise.safepoint_time = evidence->rise.collection_time = 2 * SECOND;
    evidence->heap = (struct heap){37 << 20, .limit = 2000 << 20, .cause = "Allocation Failure",
                                   CAUSE_ALLOCATION};
    says(expect("gc-bound:warning")->advice, "unknown");
    evidence->memory.allocation_rate = 1 << 30;
    says(expect("gc-bound:warning")->advice, "allocation rate");
    evidence->heap.used = 1500 << 20;
    says(expect("gc-bound:warning")->advice, "HEAP6000m");
    evidence->heap.cause_kind = CAUSE_EXPLICIT;
    says(expect("gc-bound:warning")->advice, "System.gc()");
    evidence->heap.cause_kind = CAUSE_OTHER;
    says(expect("gc-bound:warning")->advice, "COLLECTIONS");
}

TEST(only_a_thread_that_was_seen_late_is_blamed)
{
    hot("a.B.innocent", TIER_TOP, 90);
    evidence->rise.safepoint_time = evidence->rise.safepoint_sync_time = SECOND;
    assert_int_equal(expect("safepoint-pauses:warning")->methods->len, 0);
    says(diagnosis->findings->advice, "unknown");
    add_spot(evidence->late_in_loops, "a.B.spin", 0.4, false);
    says(expect("safepoint-pauses:warning")->advice, "POLL");
    evidence->remedies.poll_in_loops = NULL;
    says(expect("safepoint-pauses:warning")->advice, "unknown");
    add_spot(evidence->late_in_vm, "a.B.allocate", 0.6, false);
    assert_string_equal(expect("safepoint-pauses:warning")->methods->pdata[0], "a.B.allocate");
}

TEST(a_pause_counts_before_it_ends)
{
    evidence->health.paused = HEALTH_UNKNOWN;
    expect("");
    assert_false(examined("safepoint-pauses"));
    evidence->open_pause = 4 * SECOND;
    evidence->optimiser.task_age = evidence->optimiser.task_time = 4 * SECOND;
    says(expect("safepoint-pauses:critical")->summary, "4.0 s, and still does");
    assert_false(examined("compiler-stalled") || examined("gc-bound"));
}

static void glance(uint64_t looks, enum pause_phase phase, uint64_t seen, uint64_t on_time)
{
    evidence->rise.safepoint_time = HEALTH_UNKNOWN;
    evidence->health.phase = PAUSE_NONE;
    evidence->glances = (struct glances){.total = looks, .reads = looks};
    evidence->glances.seen[phase] = seen;
    evidence->glances.on_time[phase] = on_time;
}

TEST(looks_at_pauses_count_only_beyond_chance)
{
    glance(500, PAUSE_OTHER, 150, 150);
    says(expect("safepoint-pauses:warning")->summary, "about 30%");
    says(diagnosis->findings->advice, "PAUSES");
    glance(500, PAUSE_REACHING, 300, 300);
    says(expect("safepoint-pauses:critical")->evidence, "slow to stop");
    glance(500, PAUSE_COLLECTING, 300, 300);
    expect("");
    assert_true(examined("safepoint-pauses"));

    const uint64_t undecided[][4] = {{500, PAUSE_OTHER, 55, 55},
                                     {500, PAUSE_OTHER, 45, 45},
                                     {500, PAUSE_OTHER, 150, 20},
                                     {500, PAUSE_UNKNOWN, 150, 150},
                                     {10, PAUSE_OTHER, 2, 2},
                                     {10, PAUSE_NONE, 10, 10},
                                     {0}};
    for (size_t i = 0; i < G_N_ELEMENTS(undecided); i++) {
        glance(undecided[i][0], (enum pause_phase)undecided[i][1], undecided[i][2],
               undecided[i][3]);
        expect("");
        assert_false(examined("safepoint-pauses"));
    }
    glance(500, PAUSE_NONE, 500, 0);
    evidence->glances.reads = 5;
    expect("");
    assert_false(examined("safepoint-pauses"));
}

TEST(what_a_vm_does_not_show_is_not_examined)
{
    evidence->health.unseen[SIGHT_DISPATCH] = "it has no stubs";
    add_spot(evidence->calls, "a.B.call", 1, false);
    expect("");
    assert_true(!examined("megamorphic-call") && examined("stale-profile"));
}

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

static void add_work(enum work_kind kind, const char *method, int percent)
{
    struct work_place place = {g_strdup(method), .time = total / 100 * percent};
    g_array_append_val(evidence->work[kind].places, place);
    evidence->work[kind].time += place.time;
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

TEST(paging_is_no_hot_code)
{
    add_work(WORK_PAGING, "a.B.read", 90);
    spend(CATEGORY_KERNEL, 90);
    expect("unexplained:info");
    evidence->memory.process = (struct memory_limit){
        .known = true, .limit = 1000 << 20, .held = 700 << 20, .used = 999 << 20};
    says(expect("memory-limit:critical")->evidence, "only 300 MB");
}

TEST(a_heap_histogram_is_no_collection)
{
    evidence->rise.safepoints = 50;
    evidence->rise.safepoint_time = evidence->length / 2;
    spend(CATEGORY_GC, 50);
    add_work(WORK_INSPECTING, NULL, 50);
    says(expect("safepoint-pauses:critical")->evidence, "histogram");
}

TEST(a_collection_that_has_not_ended_is_no_other_pause)
{
    evidence->open_pause = SECOND;
    expect("safepoint-pauses:warning");
    evidence->open_pause_collects = true;
    expect("");
    assert_false(examined("safepoint-pauses"));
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

static void a_minute_has_the_censuses_that_the_rules_want(void **state)
{
    (void)state;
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
#define ENTRY(name) cmocka_unit_test_setup_teardown(name, healthy, tear_down)
    const struct CMUnitTest tests[] = {
        ENTRY(health_rules_everything_out),
        ENTRY(the_unknown_is_never_ruled_out),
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
        ENTRY(handing_over_requests_is_no_starvation),
        ENTRY(hot_code_stands_beside_small_faults_only),
        ENTRY(an_alarm_stands_above_costlier_info),
        ENTRY(paging_is_no_hot_code),
        ENTRY(a_heap_histogram_is_no_collection),
        ENTRY(a_collection_that_has_not_ended_is_no_other_pause),
        ENTRY(new_classes_are_no_alarm_at_the_start),
        ENTRY(one_thread_can_hold_up_all),
        ENTRY(exceptions_may_hide_in_the_kernel_or_in_failed_stacks),
        ENTRY(a_cache_without_flushing_is_named_before_it_fills),
        ENTRY(a_few_deoptimisations_are_no_storm),
        ENTRY(dispatch_counts_by_call_not_in_sum),
        ENTRY(pauses_for_garbage_are_reported_once),
        ENTRY(a_larger_heap_is_only_for_a_full_one),
        ENTRY(only_a_thread_that_was_seen_late_is_blamed),
        ENTRY(a_pause_counts_before_it_ends),
        ENTRY(looks_at_pauses_count_only_beyond_chance),
        ENTRY(what_a_vm_does_not_show_is_not_examined),
        ENTRY(waits_are_put_down_to_their_cause),
        ENTRY(an_idle_jvm_is_starved_only_if_a_thread_always_waits),
        ENTRY(blocked_threads_cost_only_the_spare_cpus),
        ENTRY(the_kind_of_lock_is_named_across_sites),
        ENTRY(only_long_waits_in_a_task_are_an_alarm),
        ENTRY(pinning_is_an_alarm_only_while_others_need_a_carrier),
        ENTRY(unseen_virtual_threads_may_be_waiting),
        ENTRY(a_minute_has_the_censuses_that_the_rules_want),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
