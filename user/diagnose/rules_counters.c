// SPDX-License-Identifier: MIT
/* Findings about the profiling counters: what they cost, and what switching them off does. */
#include <math.h>

#include "diagnose/slow_code.h"

/* Shares of the JVM's CPU time. */
static const double counters_notable = 0.05, counters_warning = 0.10, counters_critical = 0.4;
static const double patched_warning = 0.10, patched_critical = 0.5;

static nanos counter_cost(const struct evidence *evidence G_GNUC_UNUSED,
                          const struct hot_method *method)
{
    return method->counter_time;
}

static nanos patched_cost(const struct evidence *evidence G_GNUC_UNUSED,
                          const struct hot_method *method)
{
    return method->patched_time;
}

static bool optimiser_works(const struct evidence *evidence)
{
    return evidence->verdict.state == OPTIMISER_HAS_ROOM;
}

/*
 * Were the share exact, the same work would take 1 - share of the time. But the CPU overlaps the
 * counters with other work, so only a range holds. And when threads fight over them, the stall
 * comes at some later store outside the site, so samples give no upper bound at all.
 */
static void predict_gain(const struct evidence *evidence, struct finding *finding)
{
    const struct totals *samples = &evidence->samples;
    nanos working = samples->value - samples->category_time[CATEGORY_COMPILER];
    double share = (double)samples->counter_time / (double)MAX(working, samples->counter_time);
    double in_sites = (double)samples->samples * evidence_share(evidence, samples->counter_time);
    bool shared = evidence->cpus > 1 && evidence->handovers >= MAX(0.1 * in_sites, 3);

    double low = floor(10 / (1 - (shared ? 0.6 : 0.4) * share)) / 10;
    double high = ceil(10 / (1 - MIN(1.25 * share + 0.05, 0.9))) / 10;
    add_figure(finding, "gain_low", low);
    if (shared && low <= 1) {
        add_evidence(finding, "Threads on several CPUs fight over these counters, so they may cost "
                              "much more than that share.");
        return;
    }
    if (shared) {
        add_evidence(finding,
                     "Without them, expect at least %.1f times the work per CPU second. Threads on "
                     "several CPUs fight over these counters, so the gain may be many times that.",
                     low);
        return;
    }
    add_figure(finding, "gain_high", high);
    add_evidence(finding, "Without them, expect %.1f to %.1f times the work per CPU second.", low,
                 high);
}

static void advise_on_counters(const struct evidence *evidence, struct finding *finding)
{
    if (optimiser_works(evidence))
        add_advice(finding, "Leave them on: the optimiser %s, and needs them.",
                   evidence->verdict.settled ? "is able to work" : "may be able to work");
    else if (!evidence->may_patch)
        add_advice(finding, "jitctl cannot patch this JVM; `jitctl check %d` says why.",
                   evidence->pid);
    else
        add_advice(finding,
                   "`jitctl patch %d --all` switches them off now, without a restart. `jitctl tune "
                   "%d` does so only while the optimiser cannot get to the code.",
                   evidence->pid, evidence->pid);
}

void rule_counter_overhead(const struct evidence *evidence, struct finding *finding)
{
    if (lacks_samples(evidence, finding))
        return;
    nanos time = evidence->samples.counter_time;
    double share = evidence_share(evidence, time);
    if (!totals_know_counters(&evidence->samples) || !evidence->sites_known) {
        not_examined(finding, "the counters in its code cannot be found");
        return;
    }
    if (share < counters_notable) {
        ruled_out(finding, "%.1f%% of the CPU time is in profiling counters", 100 * share);
        return;
    }
    /* Where the optimiser works, they are at most the effect of another finding. */
    found(finding,
          optimiser_works(evidence) ? SEVERITY_INFO
                                    : grade(share, counters_warning, counters_critical),
          evidence_cpus(evidence, time),
          "%.0f%% of the CPU time goes to the JIT's profiling counters.", 100 * share);
    add_evidence(finding,
                 "Until a method is optimised, its code updates counters at each call and branch.");
    add_methods(evidence, finding, counter_cost);
    add_figure(finding, "share", share);
    predict_gain(evidence, finding);
    advise_on_counters(evidence, finding);
}

/* Patched code asks nothing of the optimiser, so one that would get no CPU need not look starved.
 */
static const char *why_patches_help(const struct evidence *evidence)
{
    if (!optimiser_works(evidence))
        return evidence->verdict.reason;
    return evidence->optimiser.low_priority ? "the optimiser has a low scheduling priority" : NULL;
}

void rule_patched(const struct evidence *evidence, struct finding *finding)
{
    if (!evidence->has_edits) {
        ruled_out(finding, "jitctl's journal lists no edit of this JVM");
        return;
    }
    const char *reason = why_patches_help(evidence);
    double share = has_samples(evidence) ? evidence_share(evidence, evidence->patched_time) : 0;
    if (reason || share == 0)
        found(finding, SEVERITY_INFO, 0, "jitctl has switched off counters in this JVM.");
    else
        found(finding, grade(share, patched_warning, patched_critical),
              evidence_cpus(evidence, evidence->patched_time),
              "jitctl has switched off counters in hot code, which keeps it from the optimiser.");
    add_evidence(finding, "The journal lists edits by `jitctl patch` or `jitctl tune`.");
    if (has_samples(evidence))
        add_evidence(finding, "%.0f%% of the CPU time went to code that has them.", 100 * share);
    add_methods(evidence, finding, patched_cost);
    if (reason)
        add_advice(finding, "Leave them off while %s. After that, run `jitctl restore %d`.", reason,
                   evidence->pid);
    else
        add_advice(finding,
                   "`jitctl restore %d` lets the JVM optimise that code. If a `jitctl tune` is "
                   "still running, it does so by itself when it ends.",
                   evidence->pid);
}
