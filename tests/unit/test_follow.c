// SPDX-License-Identifier: MIT
/* The verdict on a repair, from a script of looks at the JVM. The last look repeats. */
#include "unit.h"

#include "fix/run.h"

#include "findings.h"

enum {
    IDLE = -1,
    OLD_CODE = 10,
    NEW_CODE = 11,
};

struct scripted_look {
    int percent;   /* of the CPU time that the fault takes, or IDLE */
    uint32_t body; /* the id of the newest code when the look ends */
};

static struct scripted_look look, next_look;
static nanos now;
static bool was_taken_back;

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names */
__typeof__(clock_now) __wrap_clock_now;
__typeof__(watch_for) __wrap_watch_for;
__typeof__(repairer_take_back) __wrap_repairer_take_back;

nanos __wrap_clock_now(void)
{
    return now;
}

struct evidence *__wrap_watch_for(struct watch *watch G_GNUC_UNUSED, nanos duration,
                                  GError **error G_GNUC_UNUSED)
{
    look = now ? next_look : look;
    now += duration;
    healthy(NULL);
    if (look.percent == IDLE) {
        evidence->cpu = evidence->thread_cpu = 0;
        evidence->samples = (struct totals){0};
    } else {
        spend(CATEGORY_INTERPRETER, look.percent);
    }
    return g_steal_pointer(&evidence);
}

bool __wrap_repairer_take_back(struct repairer *repairer G_GNUC_UNUSED, guint first G_GNUC_UNUSED,
                               guint end G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
    was_taken_back = true;
    return true;
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

static GArray *list_bodies(const struct runtime *runtime G_GNUC_UNUSED,
                           struct memory *memory G_GNUC_UNUSED)
{
    struct body body = {.id = look.body, .tier = TIER_TOP};
    return g_array_append_val(g_array_new(FALSE, FALSE, sizeof body), body);
}

static nanos interpreted_time(const struct evidence *seen,
                              const struct treatment *treatment G_GNUC_UNUSED)
{
    return seen->samples.category_time[CATEGORY_INTERPRETER];
}

/* The fault took 80% before. Only a failed repair may be taken back. */
static void assert_verdict(struct scripted_look first, struct scripted_look later,
                           enum verdict expected)
{
    look = first;
    next_look = later;
    now = 0;
    was_taken_back = false;
    healthy(NULL);
    g_autoptr(Evidence) before = g_steal_pointer(&evidence);
    g_autoptr(Diagnosis) diagnosed = diagnose(before);
    g_autoptr(FixReport) report = fix_report_new();
    g_autoptr(GArray) methods = g_array_new(FALSE, FALSE, sizeof(taddr));
    g_autoptr(GArray) attempts = g_array_new(FALSE, FALSE, sizeof(struct attempt));
    g_autoptr(GPtrArray) made = g_ptr_array_new();
    static const struct runtime_ops ops = {.bodies = list_bodies};
    static struct target target;
    struct runtime runtime = {.ops = &ops, .target = &target};
    struct repairer repairer = {.runtime = &runtime, .made = made};
    struct repaired *entry = fix_report_add(report, &repairer, 0, methods);
    entry->symptom = "interpreted";
    entry->before = 0.8;
    struct attempt attempt = {.repair = &(struct repair){.cost = interpreted_time},
                              .treatment = {.methods = methods, .others = methods}};
    struct run run = {.repairer = &repairer,
                      .report = report,
                      .evidence = before,
                      .diagnosis = diagnosed,
                      .attempts = g_array_append_val(attempts, attempt),
                      .newest_body = OLD_CODE};
    assert_true(follow_repairs(&run, SECOND, NULL));
    assert_int_equal(entry->verdict, expected);
    assert_int_equal(was_taken_back, expected == VERDICT_FAILED);
}

#define LOOK(percent, body) ((struct scripted_look){percent, body})

TEST(a_cost_that_falls_is_a_cure_only_with_new_code)
{
    assert_verdict(LOOK(80, OLD_CODE), LOOK(0, NEW_CODE), VERDICT_WORKED);
    assert_verdict(LOOK(80, OLD_CODE), LOOK(0, OLD_CODE), VERDICT_UNKNOWN);
}

TEST(a_repair_that_wins_nothing_is_taken_back)
{
    assert_verdict(LOOK(80, OLD_CODE), LOOK(80, NEW_CODE), VERDICT_FAILED);
    assert_verdict(LOOK(80, OLD_CODE), LOOK(IDLE, OLD_CODE), VERDICT_FAILED);
}

/* Under a fixed load, a cured service can be nearly idle. */
TEST(a_look_from_before_the_new_code_fails_no_repair)
{
    assert_verdict(LOOK(80, OLD_CODE), LOOK(IDLE, NEW_CODE), VERDICT_UNKNOWN);
    assert_verdict(LOOK(80, NEW_CODE), LOOK(IDLE, NEW_CODE), VERDICT_UNKNOWN);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_cost_that_falls_is_a_cure_only_with_new_code),
        cmocka_unit_test(a_repair_that_wins_nothing_is_taken_back),
        cmocka_unit_test(a_look_from_before_the_new_code_fails_no_repair),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
