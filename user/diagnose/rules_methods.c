// SPDX-License-Identifier: MIT
/* Findings about single methods. */
#include "diagnose/method_rule.h"
#include "diagnose/slow_code.h"

/* Shares of the JVM's CPU time. */
static const double method_notable = 0.02;
static const double call_notable = 0.05, call_warning = 0.15;

static const nanos rare_discards = 5 * SECOND; /* between two, on average */

static bool is_huge(const struct hot_method *method)
{
    return method->limits.size_limit && method->limits.bytecode_size > method->limits.size_limit;
}

nanos huge_cost(const struct evidence *evidence, const struct hot_method *method)
{
    bool compiles = evidence->health.top_tier > TIER_INTERPRETER;
    return compiles && is_huge(method) ? method->tier_time[TIER_INTERPRETER] : 0;
}

static void describe_huge(const struct evidence *evidence, struct finding *finding,
                          const struct hot_method *method)
{
    add_evidence(finding,
                 "%s has %u bytes of bytecode, where the limit is %u, and takes %.0f%% of the CPU "
                 "time.",
                 method->name, method->limits.bytecode_size, method->limits.size_limit,
                 percent(evidence, huge_cost(evidence, method)));
}

static nanos sized_cost(const struct evidence *evidence G_GNUC_UNUSED,
                        const struct hot_method *method)
{
    return method->limits.bytecode_size ? method->tier_time[TIER_INTERPRETER] : 0;
}

static void clear_huge(const struct evidence *evidence, struct finding *finding)
{
    nanos unsized =
        evidence->samples.category_time[CATEGORY_INTERPRETER] - total_cost(evidence, sized_cost);
    if (evidence->health.top_tier == TIER_INTERPRETER)
        not_examined(finding, "the JVM compiles no method at all");
    else if (evidence_share(evidence, unsized) >= slow_notable)
        not_examined(finding, "the interpreted time is spread over too many methods");
    else
        ruled_out(finding, "no hot method is over the size limit");
}

void rule_huge_method(const struct evidence *evidence, struct finding *finding)
{
    const struct method_rule how = {huge_cost, describe_huge, method_notable,
                                    "is too large to be compiled, so it is interpreted.",
                                    clear_huge};
    if (!method_rule_apply(&how, evidence, finding))
        return;
    add_advice(finding, "Split it into smaller methods, or restart with %s.",
               evidence->remedies.compile_huge_methods);
    advise_fix(evidence, finding, "has it compiled");
}

/* A method that has run compiled is only between a compiler's queue and its hands. */
bool is_forgotten(const struct hot_method *method)
{
    return method->limits.request_lost && compiled_time(method) == 0;
}

nanos barred_cost(const struct evidence *evidence, const struct hot_method *method)
{
    const struct method_limits *limits = &method->limits;
    if (is_huge(method))
        return 0;
    if (is_forgotten(method))
        return method->tier_time[TIER_INTERPRETER];
    if (!evidence_may_optimise(evidence))
        return limits->no_baseline ? method->tier_time[TIER_INTERPRETER] : 0;
    return limits->no_optimiser || limits->no_optimised_loops
               ? unoptimised_time(evidence, method->tier_time)
               : 0;
}

/* A method that no compiler may take was excluded, whatever its counts. */
bool is_past_cutoff(const struct hot_method *method)
{
    return method->limits.past_cutoff && !method->limits.no_baseline;
}

static bool is_past_decompile_limit(const struct hot_method *method)
{
    return method->limits.decompile_limit != HEALTH_UNKNOWN &&
           method->decompiles > method->limits.decompile_limit;
}

static void describe_barred(const struct evidence *evidence, struct finding *finding,
                            const struct hot_method *method)
{
    const struct method_limits *limits = &method->limits;
    add_evidence(finding, "%s takes %.0f%% of the CPU time in slow code, and", method->name,
                 percent(evidence, barred_cost(evidence, method)));
    if (is_forgotten(method))
        add_evidence(finding, "the JVM has marked it as queued, but no compiler has it.");
    else if (is_past_cutoff(method) && !is_past_decompile_limit(method))
        add_evidence(finding, "it was recompiled too often for one trap.");
    else if (is_past_cutoff(method))
        add_evidence(finding, "its optimised code was discarded %u times, where the cutoff is %ld.",
                     method->decompiles, limits->decompile_limit);
    else if (limits->no_baseline)
        add_evidence(finding, "the JVM has marked it as never to be compiled.");
    else if (limits->no_optimiser)
        add_evidence(finding, "the JVM has marked it as never to be optimised.");
    else
        add_evidence(finding, "the JVM could not optimise its loop while that was running.");
}

/* Without the cutoff, a method that loses its code all the time would only go on doing so. */
static void advise_on_cutoff(const struct evidence *evidence, struct finding *finding,
                             const struct hot_method *method)
{
    if (is_past_decompile_limit(method) &&
        (method->limits.limit_lowered || evidence->uptime >= method->decompiles * rare_discards))
        add_advice(finding, "Restart with %s.", evidence->remedies.no_decompile_limit);
    else
        add_advice(finding, "The cause of so many discards is unknown.");
}

/* The VM marks an excluded method and one that failed alike, but counts its failures. */
static void advise_on_mark(const struct evidence *evidence, struct finding *finding,
                           const struct hot_method *method)
{
    const struct remedies *remedies = &evidence->remedies;
    int64_t failures = evidence->health.totals.failed_compilations;
    if (method->limits.may_be_excluded && failures == 0) {
        add_advice(finding,
                   "No compilation has failed, and this JVM was given commands for its compilers "
                   "(%s): restart without any that exclude or limit the method.",
                   remedies->compiler_commands);
        return;
    }
    add_advice(finding, "The cause is unknown.");
    if (method->limits.may_be_excluded)
        add_advice(finding, "See whether a command for the compilers (%s) excludes the method.",
                   remedies->compiler_commands);
    if (failures != 0)
        add_advice(finding, "If a compiler failed on it, %s prints the reason after a restart.",
                   remedies->log_compilation);
}

static void advise_on_barred(const struct evidence *evidence, struct finding *finding,
                             const struct hot_method *method)
{
    if (is_forgotten(method))
        add_advice(finding,
                   "The mark comes from a class data archive that was written while the method "
                   "waited for a compiler. %s.",
                   evidence->remedies.fresh_archive);
    else if (is_past_cutoff(method))
        advise_on_cutoff(evidence, finding, method);
    else
        advise_on_mark(evidence, finding, method);
    if (is_forgotten(method) || is_past_cutoff(method))
        advise_fix(evidence, finding, "lets the JVM optimise it again");
}

/* Not all that bars a method leaves a mark on it: a breakpoint does not. */
static void clear_barred(const struct evidence *evidence, struct finding *finding)
{
    if (evidence_share(evidence, open_time(evidence)) >= slow_notable)
        not_examined(finding, "no hot method is marked, but much code is still slow");
    else
        ruled_out(finding, "the JVM has given up on no hot method");
}

void rule_not_compilable(const struct evidence *evidence, struct finding *finding)
{
    const struct method_rule how = {barred_cost, describe_barred, method_notable,
                                    "is hot, but the JVM has given up on optimising it.",
                                    clear_barred};
    const struct hot_method *first = method_rule_apply(&how, evidence, finding);
    if (first)
        advise_on_barred(evidence, finding, first);
}

static void clear_calls(const struct evidence *evidence, struct finding *finding, double sampled)
{
    double spread = 0;
    const char *doubtful = NULL;
    for (guint i = 0; i < evidence->calls->len; i++) {
        const struct hot_spot *spot = &g_array_index(evidence->calls, struct hot_spot, i);
        const struct stale_call *stale = stale_call_at(evidence, spot);
        if (stale && is_stale(evidence, stale))
            continue;
        spread += spot->amount;
        doubtful = doubtful ?: spot->amount >= call_notable * sampled ? spot->method : NULL;
    }
    if (doubtful)
        not_examined(finding, "a call in %s dispatches much, but few of its callees were sampled",
                     doubtful);
    else if (spread >= call_notable * sampled)
        not_examined(finding, "dispatch takes %.0f%% of the CPU time, spread over several calls",
                     100 * spread / sampled);
    else if (evidence->polymorphic)
        not_examined(finding, "a call in %s %s met many classes, at an unknown cost",
                     evidence->polymorphic, evidence->health.notes_calls ? "may have" : "has");
    else
        ruled_out(finding, "no call in optimised code spends much time dispatching");
}

void rule_megamorphic_call(const struct evidence *evidence, struct finding *finding)
{
    if (lacks_samples(evidence, finding))
        return;
    if (evidence->health.notes_calls && !evidence->has_callers) {
        not_examined(finding, "the samples do not show who called what");
        return;
    }
    double sampled = evidence_cpus(evidence, evidence->samples.value), cost = 0;
    const struct hot_spot *calls = (const struct hot_spot *)evidence->calls->data, *first = NULL;
    for (guint i = 0; i < evidence->calls->len && calls[i].amount >= call_notable * sampled; i++) {
        if (stale_call_at(evidence, &calls[i]))
            continue;
        first = first ?: &calls[i];
        cost += calls[i].amount;
        add_method(finding, calls[i].method);
        if (i >= DESCRIBED)
            continue;
        g_autofree char *line = g_strdup_printf(", line %d,", calls[i].line);
        add_evidence(finding,
                     "A call in %s%s spends %.0f%% of the CPU time finding the method to run.",
                     calls[i].method, calls[i].line ? line : "", 100 * calls[i].amount / sampled);
        if (calls[i].receivers)
            add_evidence(finding, "Its %s include %s.",
                         evidence->health.notes_calls ? "callees" : "receivers",
                         calls[i].receivers);
    }
    if (!first) {
        clear_calls(evidence, finding, sampled);
        return;
    }
    /* The code is as fast as the JVM can make it, so this is never critical. */
    found(finding, first->amount >= call_warning * sampled ? SEVERITY_WARNING : SEVERITY_INFO, cost,
          "A hot call in %s sees too many classes to be inlined.", first->method);
    add_advice(finding, "Let each call see %s: give each class a call of its own.",
               evidence->health.notes_calls ? "one class" : "at most two classes");
}
