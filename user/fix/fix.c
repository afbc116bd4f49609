// SPDX-License-Identifier: MIT
#include "fix/fix.h"

#include "base/interrupt.h"
#include "base/log.h"
#include "diagnose/diagnosis.h"
#include "diagnose/rules.h"
#include "fix/repair.h"
#include "fix/watch.h"

/* A repair of the compilers comes before one that needs them. */
static const struct repair *const repairs[] = {
    &code_cache_repair,     &tier_capped_repair, &huge_method_repair,
    &not_compilable_repair, &deopt_storm_repair, &stale_profile_repair,
};

enum {
    LEAST_SAMPLES = 20, /* for a verdict */
    GOOD_LOOKS = 2,
};

static const double starved_share = 0.5; /* of its threads' time, waiting for a CPU */
static const nanos longest_look = 2 * SECOND, least_patience = 8 * SECOND;
static const double gone_share = 0.1, worked_share = 0.5; /* of the cost before */
static const double least_harm = 0.05;                    /* of the CPU time */
static const nanos sure_traps = 50 * MILLISECOND;
static const char falls_back[] = "the new code kept falling back to the interpreter";

struct attempt {
    const struct repair *repair;
    struct treatment treatment;
    guint entry;      /* in the report */
    guint first, end; /* of the repairer's steps */
    /* The highest id among its methods' bodies so far, and when its verdict's look began. */
    uint32_t newest, judged;
};

struct run {
    struct repairer *repairer;
    struct fix_report *report;
    const char *const *names;
    struct watch *watch;
    struct evidence *evidence; /* from before any repair, as is the next */
    struct diagnosis *diagnosis;
    GArray *attempts;
    uint32_t newest_body; /* its id, before any repair */
    const char *harm;
    unsigned looks_due; /* without that harm, to show that it has passed */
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

static const struct finding *finding_of(const struct diagnosis *diagnosis, const char *id)
{
    const struct finding *finding = diagnosis->findings;
    while (!g_str_equal(finding->id, id))
        finding++;
    return finding;
}

static bool matters(const struct finding *finding)
{
    return finding->outcome == RULE_FOUND && finding->severity >= SEVERITY_WARNING;
}

static void leave(struct run *run, const char *finding, const char *reason, bool refused)
{
    struct unrepaired entry = {finding, g_strdup(reason), refused};
    g_array_append_val(run->report->unrepaired, entry);
}

static double share_of(const struct attempt *attempt, const struct evidence *evidence)
{
    return evidence_share(evidence, attempt->repair->cost(evidence, &attempt->treatment));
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

static struct repaired *entry_of(const struct run *run, const struct attempt *attempt)
{
    return &g_array_index(run->report->repaired, struct repaired, attempt->entry);
}

/* The highest id among the bodies of those methods, or with none of all. */
static uint32_t newest_body(const struct runtime *runtime, const GArray *methods)
{
    g_autoptr(MemoryCache) cache = memory_cache_new(runtime_memory(runtime), 512);
    g_autoptr(GArray) all = runtime_bodies(runtime, cache);
    g_autoptr(GArray) bodies = methods && methods->len ? bodies_of(all, methods) : g_array_ref(all);
    uint32_t newest = 0;
    for (guint i = 0; i < bodies->len; i++)
        if (g_array_index(bodies, struct body, i).tier != TIER_INTERPRETER)
            newest = MAX(newest, g_array_index(bodies, struct body, i).id);
    return newest;
}

/* The cost also falls when the application merely turns to other work. */
static enum verdict verdict_on(const struct repaired *entry, bool has_new_code)
{
    if (entry->after > worked_share * entry->before)
        return VERDICT_FAILED;
    return has_new_code ? VERDICT_WORKED : VERDICT_UNKNOWN;
}

/* Returns whether there is nothing more to wait for, as does the next. */
static bool judge_cost(struct run *run, struct attempt *attempt, const struct evidence *now)
{
    struct repaired *entry = entry_of(run, attempt);
    g_autoptr(GArray) methods = treatment_all(&attempt->treatment);
    uint32_t known = MAX(attempt->newest, run->newest_body);
    uint32_t newest = newest_body(run->repairer->runtime, methods);
    attempt->newest = MAX(known, newest);
    if (now->samples.samples < LEAST_SAMPLES) {
        /* Under a fixed load, code that came later may be why it has so little to do. */
        if (entry->verdict == VERDICT_FAILED && attempt->newest > attempt->judged)
            entry->verdict = VERDICT_UNKNOWN;
        return evidence_idle(now) && evidence_waiting(now) < starved_share;
    }
    attempt->judged = known;
    entry->after = share_of(attempt, now);
    entry->verdict = verdict_on(entry, newest > run->newest_body);
    bool gone = entry->after <= MAX(gone_share * entry->before, 0.01);
    if (!gone && attempt->repair->go_on)
        attempt->repair->go_on(run->repairer);
    return gone && entry->verdict != VERDICT_UNKNOWN;
}

static bool judge(struct run *run, const struct evidence *now)
{
    bool settled = true;
    for (guint i = 0; i < run->attempts->len; i++) {
        struct attempt *attempt = &g_array_index(run->attempts, struct attempt, i);
        struct repaired *entry = entry_of(run, attempt);
        if (attempt->treatment.prevents)
            entry->verdict = now->health.compiler_off ? VERDICT_FAILED : VERDICT_WORKED;
        else if (entry->symptom)
            settled &= judge_cost(run, attempt, now);
    }
    return settled;
}

/* A new cost that takes a larger share of the CPU time than was won leaves the JVM slower. */
static const char *find_harm(const struct run *run, const struct evidence *now)
{
    double won = 0;
    for (guint i = 0; i < run->attempts->len; i++) {
        const struct repaired *entry =
            entry_of(run, &g_array_index(run->attempts, struct attempt, i));
        won += entry->verdict == VERDICT_UNKNOWN ? 0 : MAX(entry->before - entry->after, 0);
    }
    const struct evidence *before = run->evidence;
    double traps =
        evidence_share(now, now->deopt_time) - evidence_share(before, before->deopt_time);
    if (has_samples(now) && traps >= MAX(won, least_harm))
        return falls_back;

    g_autoptr(Diagnosis) diagnosis = diagnose(now);
    const struct finding *full = finding_of(diagnosis, code_cache_repair.finding);
    bool is_new = matters(full) && !matters(finding_of(run->diagnosis, full->id));
    return is_new && full->cost >= MAX(won, least_harm) * evidence_cpus(now, now->cpu)
               ? "the code cache filled"
               : NULL;
}

static bool runs_repaired_code(const struct run *run, const struct evidence *now)
{
    for (guint i = 0; i < run->attempts->len; i++)
        if (!treatment_ran(now, &g_array_index(run->attempts, struct attempt, i).treatment))
            return false;
    return has_samples(now);
}

/* Harm also seems to pass when the load ends, or turns to other code. Returns whether this look
 * found none. */
static bool follow_harm(struct run *run, const struct evidence *now)
{
    const char *harm = find_harm(run, now);
    if (harm && (harm != falls_back || now->deopt_time >= sure_traps))
        run->looks_due = GOOD_LOOKS;
    else if (!harm && run->looks_due > 0 && runs_repaired_code(run, now))
        run->looks_due--;
    if (harm || run->looks_due == 0)
        run->harm = harm;
    return !harm;
}

/* With the flag as it was, the JVM runs those methods as it did before. */
static void discard_harm(struct run *run, const struct attempt *attempt)
{
    g_autoptr(GError) why = NULL;
    guint first = run->repairer->made->len;
    entry_of(run, attempt)->with_helper = true;
    if (repairer_demote(run->repairer, attempt->treatment.methods, &why) &&
        repairer_take_back(run->repairer, first, run->repairer->made->len, &why))
        return;
    g_autofree char *reason = g_strdup_printf("the slower code may stay, since %s", why->message);
    leave(run, attempt->repair->finding, reason, false);
}

/* Where a flag was to admit methods and none was compiled, a fall in their share is chance. */
static bool won_nothing(const struct run *run, const struct attempt *attempt)
{
    const struct repaired *entry = entry_of(run, attempt);
    return entry->after >= 0.9 * entry->before ||
           (attempt->treatment.admits && attempt->newest <= run->newest_body);
}

/* A flag that wins nothing goes back too: it would only be a surprise later. */
static bool take_back_failures(struct run *run, GError **error)
{
    const char *harm = run->harm;
    for (guint i = 0; i < run->attempts->len; i++) {
        const struct attempt *attempt = &g_array_index(run->attempts, struct attempt, i);
        struct repaired *entry = entry_of(run, attempt);
        if (attempt->treatment.prevents)
            continue;
        if (harm)
            entry->taken_back = harm;
        else if (entry->verdict == VERDICT_FAILED && !interrupt_requested() &&
                 won_nothing(run, attempt))
            entry->taken_back = "it won nothing";
        if (!entry->taken_back)
            continue;
        entry->verdict = VERDICT_FAILED;
        if (!repairer_take_back(run->repairer, attempt->first, attempt->end, error))
            return false;
        if (harm && attempt->treatment.admits)
            discard_harm(run, attempt);
    }
    return true;
}

/* The JVM needs a while to compile. Two good looks in a row show that the cure lasts, and no time
 * counts in which a compiler is still at work, up to a limit. */
static bool follow(struct run *run, nanos duration, GError **error)
{
    nanos patience = MAX(least_patience, 4 * duration), start = clock_now(), end = start + patience;
    nanos look = MIN(duration, longest_look);
    for (unsigned good = 0;
         (good < GOOD_LOOKS || run->harm) && clock_now() < end && !interrupt_requested();) {
        g_autoptr(Evidence) now = watch_for(run->watch, look, error);
        if (!now)
            return false;
        look = has_samples(now) ? look : MIN(2 * look, longest_look);
        bool settled = judge(run, now);
        good = follow_harm(run, now) && settled ? good + 1 : 0;
        if (now->optimiser.task_method || now->baseline.task_method)
            end = MIN(MAX(end, clock_now() + longest_look), start + 3 * patience);
    }
    return take_back_failures(run, error);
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
    return follow(&run, duration, error);
}
