// SPDX-License-Identifier: MIT
/* Watches what comes of the repairs. */
#include "base/interrupt.h"
#include "diagnose/rules.h"
#include "fix/run.h"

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

static struct repaired *entry_of(const struct run *run, const struct attempt *attempt)
{
    return &g_array_index(run->report->repaired, struct repaired, attempt->entry);
}

uint32_t newest_body(const struct runtime *runtime, const GArray *methods)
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
bool follow_repairs(struct run *run, nanos duration, GError **error)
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
