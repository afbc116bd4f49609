// SPDX-License-Identifier: MIT
/* Whether slow code is merely waiting for its turn. Busy compilers alone do not show that. */
#include <math.h>

#include "diagnose/slow_code.h"

/* Up to the first age a warm-up is expected. Up to the second it must be seen to get somewhere. */
static const nanos young = 120 * SECOND, old = 600 * SECOND;
static const nanos long_task = 4 * SECOND;
static const double patched_notable = 0.02; /* of the CPU time */

bool is_young(const struct evidence *evidence)
{
    return evidence->uptime < young;
}

static nanos waiting_time(const struct evidence *evidence)
{
    return open_time(evidence) - total_cost(evidence, stranded_cost);
}

static nanos warming_time(const struct evidence *evidence)
{
    return waiting_time(evidence) + open_compile_time(evidence);
}

/* Of the time in Java code. */
static double slow_part(const struct evidence *evidence, nanos slow, nanos fast)
{
    return evidence_share(evidence, slow) / MAX(evidence_share(evidence, slow + fast), 1e-9);
}

/* Whether the second half of the window had less slow code than the first, beyond chance. */
static bool is_gaining(const struct evidence *evidence)
{
    const nanos *early = evidence->early.category_time, *all = evidence->samples.category_time;
    nanos slow = unoptimised_time(evidence, early), fast = optimised_time(evidence, early);
    nanos late_slow = slow_time(evidence) - slow, late_fast = optimised_time(evidence, all) - fast;
    double samples = (double)evidence->samples.samples *
                     evidence_share(evidence, MIN(slow + fast, late_slow + late_fast));
    double before = slow_part(evidence, slow, fast),
           after = slow_part(evidence, late_slow, late_fast);
    return after <= 0.8 * before && before - after >= 3 * sqrt(0.5 / MAX(samples, 1));
}

/* Why compilers that are at work cannot be taken for a warm-up; NULL if they can. */
static const char *doubt(const struct evidence *evidence)
{
    if (!is_heavy(evidence, warming_time(evidence)))
        return "the JVM has too little to do for warming up to matter";
    if (evidence_share(evidence, evidence->patched_time) >= patched_notable)
        return "code that jitctl has patched does not warm up";
    if (is_disturbed(evidence))
        return "something keeps discarding its compiled code";
    if (evidence->rise.compilations == 0 || evidence->optimiser.task_age >= long_task)
        return "a compiler has been on one method for long";
    if (evidence->optimiser.least_queue <= 0 && !is_gaining(evidence) &&
        open_compile_time(evidence) < MAX(waiting_time(evidence) / 5, evidence->cpu / 20))
        return "code stays slow while the compilers have little to do";
    if (evidence->relapsed_time > warming_time(evidence) / 2 && !is_gaining(evidence))
        return "much of the slow code had been optimised before";
    if (evidence->uptime >= (is_gaining(evidence) ? old : young))
        return "the compilers are at work, but the JVM is past a usual warm-up";
    return NULL;
}

static bool has_warming_work(const struct evidence *evidence)
{
    return evidence_may_optimise(evidence) && !compilers_are_hindered(evidence) &&
           is_compiling(evidence) &&
           evidence_share(evidence, warming_time(evidence)) >= slow_notable;
}

bool is_warming_up(const struct evidence *evidence)
{
    return has_warming_work(evidence) && !doubt(evidence);
}

static void clear_warming_up(const struct evidence *evidence, struct finding *finding)
{
    if (!evidence_may_optimise(evidence))
        ruled_out(finding, "a flag keeps the optimiser off");
    else if (evidence_share(evidence, warming_time(evidence)) < slow_notable)
        ruled_out(finding,
                  "%.0f%% of the CPU time is in the compilers and in code that awaits them",
                  percent(evidence, warming_time(evidence)));
    else if (compilers_are_hindered(evidence))
        not_examined(finding, "the compilers are hindered");
    else
        not_examined(finding, "%s",
                     is_compiling(evidence) ? doubt(evidence)
                                            : "there is slow code, but little was compiled");
}

void rule_warming_up(const struct evidence *evidence, struct finding *finding)
{
    if (lacks_samples(evidence, finding))
        return;
    if (!is_warming_up(evidence)) {
        clear_warming_up(evidence, finding);
        return;
    }
    found(finding, SEVERITY_INFO, evidence_cpus(evidence, warming_time(evidence)),
          "The JVM is young, and its compilers are still working through the hot code.");
    finding->harmless = true;
    add_evidence(finding, "It started %.0f s ago, and its compilers used %.2f CPUs.",
                 to_seconds(evidence->uptime),
                 evidence_cpus(evidence, evidence->optimiser.cpu + evidence->baseline.cpu));
    describe_progress(evidence, finding);
    describe_slow_code(evidence, finding);
    if (is_gaining(evidence))
        add_evidence(finding, "Its share fell during the watch.");
    bool all_waiting =
        evidence_share(evidence, slow_time(evidence) - waiting_time(evidence)) < slow_notable;
    add_advice(finding, "%s Look again in a minute.",
               is_gaining(evidence) && all_waiting && !evidence->has_edits
                   ? "This passes by itself."
                   : "The watch did not show whether this will pass.");
}
