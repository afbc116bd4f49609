// SPDX-License-Identifier: MIT
#include "fix/fix.h"

#include "base/interrupt.h"
#include "base/log.h"
#include "diagnose/rules.h"
#include "fix/run.h"

/* A repair of the compilers comes before one that needs them. */
static const struct repair *const repairs[] = {
    &code_cache_repair,     &tier_capped_repair, &huge_method_repair,
    &not_compilable_repair, &deopt_storm_repair, &stale_profile_repair,
};

static void attempt_clear(void *element)
{
    struct treatment *treatment = &((struct attempt *)element)->treatment;
    g_array_unref(treatment->methods);
    g_array_unref(treatment->others);
    g_free(treatment->passed_over);
}

static void run_clear(struct run *run)
{
    g_array_unref(run->attempts);
    if (run->diagnosis)
        diagnosis_free(run->diagnosis);
    evidence_free(run->evidence);
    watch_close(run->watch);
}

const char **fix_findings(void)
{
    const char **ids = g_new0(const char *, G_N_ELEMENTS(repairs) + 1);
    for (size_t i = 0; i < G_N_ELEMENTS(repairs); i++)
        ids[i] = repairs[i]->finding;
    return ids;
}

static void note(struct run *run, struct attempt *attempt)
{
    const struct treatment *treatment = &attempt->treatment;
    attempt->entry = run->report->repaired->len;
    struct repaired *entry =
        fix_report_add(run->report, run->repairer, attempt->first, treatment->methods);
    entry->finding = attempt->repair->finding;
    entry->action = treatment->action;
    entry->symptom =
        has_samples(run->evidence) && !treatment->prevents ? attempt->repair->symptom : NULL;
    entry->before = share_of(attempt, run->evidence);
    if (treatment->lasting)
        entry->lasting = runtime_step_option(run->repairer->runtime, treatment->lasting);
    if (treatment->passed_over)
        leave(run, entry->finding, treatment->passed_over, false);
    g_array_append_val(run->attempts, *attempt);
}

/* Half a repair is taken back. Fails only if that does. */
static bool try_repair(struct run *run, const struct repair *repair, GError **error)
{
    struct attempt attempt = {repair,
                              {.methods = methods_new(), .others = methods_new()},
                              .first = run->repairer->made->len};
    g_autoptr(GError) why = NULL;
    bool made = repair->make(run->repairer, run->evidence, &attempt.treatment, &why);
    attempt.end = run->repairer->made->len;
    if (made) {
        note(run, &attempt);
        return true;
    }
    leave(run, repair->finding, why->message, run->names[0]);
    attempt_clear(&attempt);
    return repairer_take_back(run->repairer, attempt.first, attempt.end, error);
}

static bool consider(struct run *run, const struct repair *repair, GError **error)
{
    const struct finding *finding = finding_of(run->diagnosis, repair->finding);
    bool named = g_strv_contains(run->names, repair->finding);
    bool is_found = finding->outcome == RULE_FOUND;
    if (!named && (run->names[0] || !is_found))
        return true;
    if (is_found && (named || matters(finding) || repair->of_flags))
        return try_repair(run, repair, error);
    g_autofree char *reason =
        is_found ? g_strdup("it costs too little to be worth a change; name it to repair it")
                 : g_strdup_printf("it was not found: %s", finding->summary->str);
    leave(run, repair->finding, reason, false);
    return true;
}

static void leave_the_rest(struct run *run)
{
    g_autofree const char **ids = fix_findings();
    for (size_t i = 0; i < run->diagnosis->found && !run->names[0]; i++)
        if (matters(&run->diagnosis->findings[i]) &&
            !g_strv_contains(ids, run->diagnosis->findings[i].id))
            leave(run, run->diagnosis->findings[i].id,
                  "it has no repair; `jitctl diagnose` gives the advice", false);
}

bool fix_run(struct repairer *repairer, const char *const *names, nanos duration,
             struct fix_report *report, GError **error)
{
    __attribute__((cleanup(run_clear))) struct run run = {
        repairer, report, names, watch_open(repairer->runtime),
        .attempts = g_array_new(FALSE, FALSE, sizeof(struct attempt))};
    g_array_set_clear_func(run.attempts, attempt_clear);
    run.evidence = watch_for(run.watch, duration, error);
    if (!run.evidence)
        return false;
    if (interrupt_requested())
        return fail(error, "interrupted before any repair");
    run.diagnosis = diagnose(run.evidence);
    run.newest_body = newest_body(repairer->runtime, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(repairs); i++)
        if (!consider(&run, repairs[i], error))
            return false;
    leave_the_rest(&run);
    repairer_warn(repairer, 0, "stay as compiled");
    if (run.attempts->len == 0 || repairer->dry_run)
        return true;
    if (isatty(STDERR_FILENO))
        log_info("repaired; watching what comes of it");
    return follow_repairs(&run, duration, error);
}
