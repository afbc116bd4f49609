// SPDX-License-Identifier: MIT
#include "diagnose/slow_code.h"

static const double slow_warning = 0.15, slow_critical = 0.5; /* of the CPU time */
static const double compiling_share = 0.02, heavy_cpus = 0.1;

/* Millions of bytecodes, where some thousand calls or loops get a method to the next tier. */
static const nanos stranded_time = 100 * MILLISECOND;

enum {
    FEW_COMPILATIONS = 5
};

static nanos slow_cost(const struct evidence *evidence, const struct hot_method *method)
{
    return unoptimised_time(evidence, method->tier_time);
}

nanos slow_time(const struct evidence *evidence)
{
    return unoptimised_time(evidence, evidence->samples.category_time);
}

double slow_cpus(const struct evidence *evidence)
{
    return evidence_cpus(evidence, slow_time(evidence));
}

/* Without samples, a busy JVM is assumed to suffer. */
enum severity slow_severity(const struct evidence *evidence)
{
    if (!has_samples(evidence))
        return evidence_idle(evidence) ? SEVERITY_INFO : SEVERITY_WARNING;
    return grade(evidence_share(evidence, slow_time(evidence)), slow_warning, slow_critical);
}

void describe_slow_code(const struct evidence *evidence, struct finding *finding)
{
    if (!has_samples(evidence))
        return;
    add_evidence(finding,
                 "%.0f%% of the CPU time went to code that is not optimised (%.0f%% interpreted).",
                 percent(evidence, slow_time(evidence)),
                 percent(evidence, evidence->samples.category_time[CATEGORY_INTERPRETER]));
    add_methods(evidence, finding, slow_cost);
}

void describe_progress(const struct evidence *evidence, struct finding *finding)
{
    if (evidence->rise.compilations != HEALTH_UNKNOWN)
        add_evidence(finding, "Methods compiled during the watch: %ld.",
                     evidence->rise.compilations);
}

static nanos improvable_time(const struct evidence *evidence, const nanos by_tier[TIER_COUNT])
{
    const struct health *health = &evidence->health;
    if (!evidence_may_optimise(evidence))
        return health->top_tier > TIER_INTERPRETER ? by_tier[TIER_INTERPRETER] : 0;
    return unoptimised_time(evidence, by_tier) -
           (health->trivial_tier ? by_tier[health->trivial_tier] : 0);
}

static bool is_explained(const struct evidence *evidence, const struct hot_method *method)
{
    return huge_cost(evidence, method) || barred_cost(evidence, method) ||
           storm_cost(evidence, method) || breakpoint_cost(evidence, method);
}

static nanos patched_part(const struct evidence *evidence, nanos patched_time)
{
    return evidence_may_optimise(evidence) ? patched_time : 0;
}

static nanos unpatched_cost(const struct evidence *evidence, const struct hot_method *method)
{
    return MAX(improvable_time(evidence, method->tier_time) -
                   patched_part(evidence, method->patched_time),
               0);
}

static nanos explained_cost(const struct evidence *evidence, const struct hot_method *method)
{
    return is_explained(evidence, method) ? unpatched_cost(evidence, method) : 0;
}

nanos open_cost(const struct evidence *evidence, const struct hot_method *method)
{
    return is_explained(evidence, method) ? 0 : unpatched_cost(evidence, method);
}

nanos open_time(const struct evidence *evidence)
{
    return MAX(improvable_time(evidence, evidence->samples.category_time) -
                   patched_part(evidence, evidence->patched_time) -
                   total_cost(evidence, explained_cost),
               0);
}

nanos stranded_cost(const struct evidence *evidence, const struct hot_method *method)
{
    nanos time =
        MIN(method->uncompiled_time + MAX(method->unoptimised_time - method->patched_time, 0),
            open_cost(evidence, method));
    /* An idle compiler means nothing while the VM may still be waiting for samples. */
    return time >= stranded_time && !evidence->health.picks_by_samples ? time : 0;
}

static nanos explained_compile_cost(const struct evidence *evidence,
                                    const struct hot_method *method)
{
    return is_explained(evidence, method) ? method->compile_time : 0;
}

nanos open_compile_time(const struct evidence *evidence)
{
    return MAX(evidence->optimiser.cpu + evidence->baseline.cpu -
                   total_cost(evidence, explained_compile_cost),
               0);
}

bool is_disturbed(const struct evidence *evidence)
{
    return has_debugger_events(evidence) || keeps_redefining(evidence) || closes_arenas(evidence);
}

bool is_compiling(const struct evidence *evidence)
{
    return evidence->rise.compilations >= FEW_COMPILATIONS ||
           (double)(evidence->optimiser.cpu + evidence->baseline.cpu) >=
               compiling_share * (double)evidence->cpu;
}

bool is_heavy(const struct evidence *evidence, nanos time)
{
    return evidence_cpus(evidence, time) >= heavy_cpus * (1 - evidence_waiting(evidence));
}
