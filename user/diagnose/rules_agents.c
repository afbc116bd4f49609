// SPDX-License-Identifier: MIT
/* Findings about debuggers and agents. */
#include "diagnose/method_rule.h"
#include "diagnose/slow_code.h"

/* Shares of the JVM's CPU time. */
static const double events_notable = 0.05, breakpoint_notable = 0.02;
static const double agent_warning = 0.15, agent_critical = 0.5;

nanos breakpoint_cost(const struct evidence *evidence G_GNUC_UNUSED,
                      const struct hot_method *method)
{
    return method->limits.has_breakpoint ? method->tier_time[TIER_INTERPRETER] : 0;
}

bool has_debugger_events(const struct evidence *evidence)
{
    return evidence_share(evidence, evidence->work[WORK_DEBUGGER].time) >= events_notable;
}

static void report_events(const struct evidence *evidence, struct finding *finding)
{
    nanos events = evidence->work[WORK_DEBUGGER].time;
    nanos interpreted = evidence->samples.category_time[CATEGORY_INTERPRETER];
    found(finding,
          grade(evidence_share(evidence, events + interpreted), agent_warning, agent_critical),
          evidence_cpus(evidence, events + interpreted),
          "A debugger or a native agent is told of events all the time.");
    add_evidence(finding,
                 "Telling it takes %.0f%% of the CPU time, and %.0f%% is interpreted. A thread "
                 "whose calls, steps or fields are watched cannot run compiled code.",
                 percent(evidence, events), percent(evidence, interpreted));
    add_methods(evidence, finding, breakpoint_cost);
    add_advice(finding, "Detach the debugger, or remove its method, field and conditional "
                        "breakpoints. If none is attached, look at the JVM's -agentpath options.");
}

static void describe_breakpoint(const struct evidence *evidence, struct finding *finding,
                                const struct hot_method *method)
{
    add_evidence(finding, "%s takes %.0f%% of the CPU time in the interpreter.", method->name,
                 percent(evidence, breakpoint_cost(evidence, method)));
}

static void clear_debugger(const struct evidence *evidence, struct finding *finding)
{
    nanos interpreted = evidence->samples.category_time[CATEGORY_INTERPRETER];
    if (evidence_share(evidence, MIN(interpreted, open_time(evidence))) >= slow_notable)
        not_examined(finding, "none was seen at work, but much code is interpreted");
    else
        ruled_out(finding, "none takes CPU time, or keeps hot code interpreted");
}

void rule_debugger(const struct evidence *evidence, struct finding *finding)
{
    const struct method_rule how = {breakpoint_cost, describe_breakpoint, breakpoint_notable,
                                    "has a breakpoint, so the JVM does not compile it.",
                                    clear_debugger};
    if (has_samples(evidence) && has_debugger_events(evidence))
        report_events(evidence, finding);
    else if (method_rule_apply(&how, evidence, finding))
        add_advice(finding, "Remove the breakpoint, or detach the debugger.");
}

static nanos redefinition_time(const struct evidence *evidence)
{
    return evidence->work[WORK_REDEFINING].time + slow_time(evidence) + evidence->optimiser.cpu +
           evidence->baseline.cpu;
}

bool keeps_redefining(const struct evidence *evidence)
{
    return evidence_recurs(evidence, WORK_REDEFINING);
}

/* Most of the work is done on a thread of the VM, which has no method. */
static void name_agent(const GArray *places, struct finding *finding)
{
    for (guint i = 0; i < places->len && finding->methods->len == 0; i++) {
        const struct work_place *place = &g_array_index(places, struct work_place, i);
        g_autofree char *text = place_text(place);
        if (place->method)
            add_evidence(finding, "It is asked for in %s.", text);
        add_method(finding, place->method);
    }
}

void rule_class_redefinition(const struct evidence *evidence, struct finding *finding)
{
    if (lacks_callers(evidence, finding))
        return;
    nanos time = MIN(redefinition_time(evidence), evidence->samples.value);
    double share = evidence_share(evidence, time);
    if (share < slow_notable) {
        ruled_out(finding, "little code is being compiled anew");
        return;
    }
    if (evidence->work[WORK_REDEFINING].time > 0 && is_warming_up(evidence)) {
        not_examined(finding, "one was seen, but its cost cannot be told from the warm-up's");
        return;
    }
    if (evidence->work[WORK_REDEFINING].time == 0) {
        not_examined(finding, "none was seen, but one before the watch would leave slow code too");
        return;
    }
    found(finding,
          keeps_redefining(evidence) ? grade(share, agent_warning, agent_critical) : SEVERITY_INFO,
          evidence_cpus(evidence, time),
          "An agent %s classes, and the JVM then discards the code that depends on them.",
          keeps_redefining(evidence) ? "keeps redefining" : "has redefined");
    name_agent(evidence->work[WORK_REDEFINING].places, finding);
    describe_slow_code(evidence, finding);
    add_advice(finding, keeps_redefining(evidence)
                            ? "Stop that agent, or have it change each class only once."
                            : "If it is done, look again in a minute.");
}
