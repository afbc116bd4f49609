// SPDX-License-Identifier: MIT
/* The rules about memory and pauses. */
#include "findings.h"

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

TEST(paging_is_no_hot_code)
{
    add_work(WORK_PAGING, "a.B.read", 90);
    spend(CATEGORY_KERNEL, 90);
    expect("unexplained:info");
    evidence->memory.process = (struct memory_limit){
        .known = true, .limit = 1000 << 20, .held = 700 << 20, .used = 999 << 20};
    evidence->memory.span = evidence->length;
    says(expect("unexplained:info")->evidence, "Its cgroup");
    assert_false(examined("memory-limit"));
    evidence->memory.recent_refaults = HEALTH_UNKNOWN;
    expect("unexplained:info");
    assert_false(examined("memory-limit"));
    evidence->memory.recent_refaults = 100000;
    says(expect("memory-limit:critical")->evidence, "only 300 MB");
    evidence->work[WORK_PAGING].time = 0;
    expect("");
    assert_false(examined("memory-limit"));
    evidence->memory.recent_refaults = 0;
    expect("");
    assert_true(examined("memory-limit"));
}

TEST(a_heap_histogram_is_no_collection)
{
    evidence->rise.safepoints = 50;
    spend(CATEGORY_GC, 25);
    evidence->rise.safepoint_time = evidence->length / 15;
    expect("");
    assert_false(examined("gc-bound"));
    spend(CATEGORY_GC, 25);
    evidence->rise.safepoint_time = evidence->length / 2;
    says(expect("safepoint-pauses:critical")->advice, "unknown");
    assert_false(examined("gc-bound"));
    add_work(WORK_INSPECTING, NULL, 50);
    says(expect("safepoint-pauses:critical")->evidence, "histogram");
    assert_true(examined("gc-bound"));
}

TEST(short_pauses_hide_no_collector_under_a_quota)
{
    spend(CATEGORY_GC, 90);
    evidence->cpus = 96;
    evidence->quota.cpus = 2;
    evidence->rise.safepoints = 5;
    evidence->rise.safepoint_time = evidence->length / 25;
    expect("");
    assert_false(examined("gc-bound"));
    evidence->rise.collections = 1;
    expect("gc-bound:critical");
}

TEST(a_collection_that_has_not_ended_is_no_other_pause)
{
    evidence->open_pause = SECOND;
    expect("safepoint-pauses:warning");
    evidence->open_pause_collects = true;
    expect("");
    assert_false(examined("safepoint-pauses"));
}

TEST(a_heap_histogram_that_has_not_ended_is_no_collection)
{
    spend(CATEGORY_GC, 90);
    evidence->open_pause = evidence->length;
    evidence->open_pause_collects = true;
    expect("safepoint-pauses:critical gc-bound:critical");
    evidence->health.collectors_rest = true;
    says(expect("safepoint-pauses:critical")->advice, "unknown");
    assert_false(examined("gc-bound"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ENTRY(pauses_for_garbage_are_reported_once),
        ENTRY(a_larger_heap_is_only_for_a_full_one),
        ENTRY(only_a_thread_that_was_seen_late_is_blamed),
        ENTRY(a_pause_counts_before_it_ends),
        ENTRY(looks_at_pauses_count_only_beyond_chance),
        ENTRY(paging_is_no_hot_code),
        ENTRY(a_heap_histogram_is_no_collection),
        ENTRY(a_heap_histogram_that_has_not_ended_is_no_collection),
        ENTRY(short_pauses_hide_no_collector_under_a_quota),
        ENTRY(a_collection_that_has_not_ended_is_no_other_pause),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
