// SPDX-License-Identifier: MIT
/* The finding about methods that keep losing their optimised code. */
#include "diagnose/method_rule.h"
#include "diagnose/slow_code.h"

static const double storm_share = 0.03; /* of the CPU time, spent deoptimising */
static const double storm_decompile_rate = 0.2, storm_trap_rate = 500; /* a second */
enum {
    STORM_DECOMPILES = 5,    /* during the watch */
    SETTLED_DECOMPILES = 16, /* in all; healthy sorting code, the JDK's too, takes up to eight */
};

/* The VM does not count every body that it discards, and samples do not fall in every body.
 * Each of a method's loops may get a body of its own, so those count for half. */
static unsigned discarded(const struct hot_method *method)
{
    unsigned bodies = MAX(MAX(method->bodies, method->profiled_bodies), method->loop_bodies / 2);
    return MAX(method->new_decompiles, MAX(bodies, 1) - 1);
}

/* The VM learns from each discard that it counts, so a method's first few end by themselves. */
static bool is_settling(const struct hot_method *method)
{
    return method->decompiles >= discarded(method) / 2 &&
           MAX(method->decompiles, discarded(method)) < SETTLED_DECOMPILES;
}

static bool keeps_recompiling(const struct evidence *evidence, const struct hot_method *method)
{
    return discarded(method) >= STORM_DECOMPILES && !is_settling(method) &&
           discarded(method) >= storm_decompile_rate * to_seconds(evidence->length);
}

static bool counts_many_traps(const struct hot_method *method)
{
    return (double)method->new_traps >=
           storm_trap_rate * to_seconds(MAX(method->profile_span, SECOND));
}

/* The VM does not count the traps after which it keeps the code, so only samples show those. */
static bool keeps_trapping(const struct evidence *evidence, const struct hot_method *method)
{
    return counts_many_traps(method) ||
           (evidence_share(evidence, method->deopt_time) >= storm_share &&
            method->deopt_time >= 50 * MILLISECOND);
}

nanos storm_cost(const struct evidence *evidence, const struct hot_method *method)
{
    if (!keeps_recompiling(evidence, method) && !keeps_trapping(evidence, method))
        return 0;
    return unoptimised_time(evidence, method->tier_time) + method->deopt_time +
           method->compile_time;
}

static void describe_storm(const struct evidence *evidence, struct finding *finding,
                           const struct hot_method *method)
{
    if (keeps_recompiling(evidence, method))
        add_evidence(finding,
                     "The compiled code of %s was discarded at least %u times during the watch.",
                     method->name, discarded(method));
    if (counts_many_traps(method))
        add_evidence(finding, "%s fell back to the interpreter %.0f times a second.", method->name,
                     (double)method->new_traps / to_seconds(method->profile_span));
    else if (keeps_trapping(evidence, method))
        add_evidence(finding, "%s spends %.0f%% of the CPU time falling back to the interpreter.",
                     method->name, percent(evidence, method->deopt_time));
    if (method->trap_reasons)
        add_evidence(finding, "The JVM's reasons so far: %s.", method->trap_reasons);
    if (method->trap_lines)
        add_evidence(finding, "At lines: %s.", method->trap_lines);
}

/* Once a trap has taken a frame apart, samples show only its caller, which is not to blame. */
const struct hot_spot *costliest_trap(const struct evidence *evidence,
                                      const struct hot_method *method)
{
    for (guint i = 0; i < evidence->traps->len; i++) {
        const struct hot_spot *spot = &g_array_index(evidence->traps, struct hot_spot, i);
        if (spot->line && (g_strcmp0(spot->method, method->name) == 0 ||
                           (spot->address && spot->address == method->trap_method &&
                            spot->bci == method->trap_bci)))
            return spot;
    }
    return NULL;
}

/* Older JVMs compile each use of such a class as a trap, however often they compile it. */
static bool traps_in_initialiser(const struct evidence *evidence, const struct hot_method *method)
{
    const char *reason = evidence->remedies.uninitialised_trap;
    return method->limits.in_initialiser && reason && strstr(method->trap_reasons ?: "", reason);
}

/* The optimiser adds up the counts of a method and of those that it inlines. */
bool traps_for_ever(const struct evidence *evidence, const struct hot_method *method)
{
    const struct hot_spot *spot = costliest_trap(evidence, method);
    bool spent = method->limits.recompiles_spent || (spot && spot->recompiles_spent);
    return spent && keeps_trapping(evidence, method) && !keeps_recompiling(evidence, method) &&
           !is_throw(evidence, spot) && !traps_in_initialiser(evidence, method);
}

/* The traps of exceptions are another rule's. */
static nanos guessing_cost(const struct evidence *evidence, const struct hot_method *method)
{
    bool throws = exception_time(evidence) && is_throw(evidence, costliest_trap(evidence, method));
    return throws ? 0 : storm_cost(evidence, method);
}

/* The flags prevent only the traps at branches that the optimiser has left out. */
static bool traps_at_branches(const struct evidence *evidence, const struct hot_method *method)
{
    const struct hot_spot *spot = costliest_trap(evidence, method);
    if (keeps_trapping(evidence, method))
        return spot && spot->at_branch;
    return method->new_branch_traps >= discarded(method) / 2;
}

static void advise_on_storm(const struct evidence *evidence, struct finding *finding,
                            const struct hot_method *method)
{
    if (traps_in_initialiser(evidence, method))
        add_advice(finding,
                   "This work runs inside the static initialiser of %.*s, and compiled code cannot "
                   "use that class until it ends. Move the work out of the initialiser.",
                   (int)((strrchr(method->name, '.') ?: method->name) - method->name),
                   method->name);
    else if (traps_at_branches(evidence, method))
        add_advice(finding,
                   "The optimiser leaves out branches that it has not seen taken, and this code "
                   "keeps taking such branches. Restarting with %s stops such guesses everywhere, "
                   "at some cost in peak speed.",
                   evidence->remedies.no_speculation);
    else if (traps_for_ever(evidence, method) && method->limits.limit_lowered)
        add_advice(finding, "Its cutoff for recompilations was lowered. Restart with %s.",
                   evidence->remedies.no_decompile_limit);
    else if (keeps_trapping(evidence, method) || method->new_traps > 0)
        add_advice(finding, "The cause is unknown.");
    else
        add_advice(finding,
                   "The cause is unknown. No trap was counted in the method itself. That leaves "
                   "one in a method inlined there, or a change to what the code was compiled for, "
                   "such as a call site's target or a class that is loaded or redefined.");
}

/* Code that is invalidated, and a frame that is deoptimised from outside, leave no count. So only
 * the want of their effects rules them out. */
static void clear_storm(const struct evidence *evidence, struct finding *finding)
{
    nanos effects = open_time(evidence) + open_compile_time(evidence);
    if (evidence_share(evidence, evidence->deopt_time) >= storm_share && exception_time(evidence))
        not_examined(finding, "the traps of exceptions would hide others");
    else if (evidence_share(evidence, evidence->deopt_time) >= storm_share)
        not_examined(finding, "deoptimising takes %.0f%% of the CPU time, but in no one method",
                     percent(evidence, evidence->deopt_time));
    else if (evidence_share(evidence, effects) >= slow_notable)
        not_examined(finding, "much code is slow, and the JVM does not count all that it discards");
    else
        ruled_out(finding, "no hot method keeps losing its optimised code");
}

/* Its optimised code stays, and only the frame that was running goes back to the interpreter. */
static nanos interrupted_cost(const struct evidence *evidence, const struct hot_method *method)
{
    return optimised_time(evidence, method->tier_time) > 0 && method->new_decompiles == 0 &&
                   method->new_traps == 0 && discarded(method) < STORM_DECOMPILES
               ? method->uncompiled_time + method->unoptimised_time + method->deopt_time
               : 0;
}

bool closes_arenas(const struct evidence *evidence)
{
    return evidence_recurs(evidence, WORK_CLOSING_ARENA) &&
           evidence_share(evidence, evidence->work[WORK_CLOSING_ARENA].time) >= storm_share / 3 &&
           evidence_share(evidence, total_cost(evidence, interrupted_cost)) >= storm_share;
}

static void report_arenas(const struct evidence *evidence, struct finding *finding)
{
    const struct work_place *closer = costliest_place(evidence, WORK_CLOSING_ARENA);
    nanos lost = total_cost(evidence, interrupted_cost);
    nanos time = lost + evidence->work[WORK_CLOSING_ARENA].time;
    g_autofree char *text = place_text(closer);
    found(finding, grade(evidence_share(evidence, time), method_warning, method_critical),
          evidence_cpus(evidence, time),
          "Closing shared arenas keeps deoptimising the other threads.");
    add_evidence(finding,
                 "They are closed in %s. Each close stops every thread, and may send its running "
                 "method back to the interpreter. %.0f%% of the CPU time goes to slow code of "
                 "methods that are optimised.",
                 text, percent(evidence, lost));
    add_method(finding, closer->method);
    add_methods(evidence, finding, interrupted_cost);
    add_advice(finding, "Use confined arenas, or close shared ones less often.");
}

void rule_deopt_storm(const struct evidence *evidence, struct finding *finding)
{
    const struct method_rule how = {guessing_cost, describe_storm, 0,
                                    "keeps falling out of its compiled code.", clear_storm};
    if (has_samples(evidence) && closes_arenas(evidence)) {
        report_arenas(evidence, finding);
        return;
    }
    const struct hot_method *first = method_rule_apply(&how, evidence, finding);
    if (!first)
        return;
    const struct hot_spot *spot = costliest_trap(evidence, first);
    if (keeps_trapping(evidence, first) && spot)
        add_evidence(finding, "The costliest place now is %s, line %d.", spot->method, spot->line);
    advise_on_storm(evidence, finding, first);
    if (!traps_for_ever(evidence, first))
        return;
    add_evidence(finding, "The JVM has recompiled it so often that it now keeps the trap instead.");
    advise_fix(evidence, finding, "has it recompiled");
}
