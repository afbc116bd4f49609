// SPDX-License-Identifier: MIT
/* Findings about what the application's code spends its CPU time on. */
#include "diagnose/method_rule.h"
#include "diagnose/slow_code.h"

/* Shares of the JVM's CPU time. */
static const double loading_notable = 0.2, loading_warning = 0.3, loading_critical = 0.6;
static const double checks_notable = 0.05, checks_warning = 0.1;
static const double named_share = 0.03, kind_notable = 0.15, most = 0.5;

static const double busy_cpus = 0.3; /* or that share of a smaller quota */

static const struct work_place *place_at(const struct hot_work *work, guint index)
{
    return index < work->places->len ? &g_array_index(work->places, struct work_place, index)
                                     : NULL;
}

const struct work_place *costliest_place(const struct evidence *evidence, enum work_kind kind)
{
    return place_at(&evidence->work[kind], 0);
}

char *place_text(const struct work_place *place)
{
    bool has_main_call = place->call_time >= place->time / 3;
    return where_text(place->method, place->line, has_main_call ? place->call : NULL);
}

/* The costliest places of all those kinds. */
static void describe_places(const struct evidence *evidence, const enum work_kind *kinds,
                            size_t count, struct finding *finding)
{
    guint next[WORK_KINDS] = {0};
    for (int described = 0; described <= DESCRIBED; described++) {
        const struct work_place *first = NULL;
        enum work_kind of = WORK_OWN;
        for (size_t i = 0; i < count; i++) {
            const struct work_place *place = place_at(&evidence->work[kinds[i]], next[kinds[i]]);
            if (place && (!first || place->time > first->time)) {
                first = place;
                of = kinds[i];
            }
        }
        if (!first || (described > 0 && evidence_share(evidence, first->time) < named_share))
            return;
        next[of]++;
        g_autofree char *text = place_text(first);
        add_evidence(finding, "%.0f%% is in %s.", percent(evidence, first->time), text);
        add_method(finding, first->method);
    }
}

void rule_class_loading(const struct evidence *evidence, struct finding *finding)
{
    static const enum work_kind kinds[] = {WORK_FINDING_CLASS, WORK_DEFINING_CLASS};
    if (lacks_callers(evidence, finding))
        return;
    nanos defining = evidence->work[WORK_DEFINING_CLASS].time;
    nanos time = evidence->work[WORK_FINDING_CLASS].time + defining;
    bool makes_classes = defining > 0 && defining >= time / 10;
    nanos collecting = makes_classes && evidence->heap.cause_kind == CAUSE_METASPACE
                           ? evidence->samples.category_time[CATEGORY_GC]
                           : 0;
    time += collecting;
    double share = evidence_share(evidence, time);
    if (share < loading_notable || !is_heavy(evidence, time)) {
        ruled_out(finding, "class loaders take %.0f%% of the CPU time", 100 * share);
        return;
    }
    bool may_be_starting = makes_classes && is_young(evidence);
    found(finding,
          may_be_starting ? SEVERITY_INFO : grade(share, loading_warning, loading_critical),
          evidence_cpus(evidence, time), "Loading classes takes %.0f%% of the CPU time.",
          100 * share);
    add_evidence(finding, makes_classes
                              ? "Class loaders define new classes."
                              : "Class loaders search for classes, services or resources, but "
                                "define hardly any class.");
    describe_places(evidence, kinds, G_N_ELEMENTS(kinds), finding);
    if (collecting)
        add_evidence(finding, "%.0f%% goes to collections for a full metaspace.",
                     percent(evidence, collecting));
    if (may_be_starting)
        add_advice(finding, "A JVM that is starting does so. If it goes on:");
    add_advice(finding, makes_classes
                            ? "Keep what is generated or loaded, and use it again."
                            : "Search once and keep the result, also if nothing was found. "
                              "Keep the factories that such a search makes.");
}

static void describe_checks(const struct evidence *evidence, enum work_kind kind,
                            struct finding *finding)
{
    const struct work_place *place;
    for (guint i = 0; (place = place_at(&evidence->work[kind], i)); i++) {
        if (place->time < costliest_place(evidence, kind)->time / 10)
            break;
        add_evidence(finding, "Checks of %s, in %s: %.0f%%.", place->call, place->method,
                     percent(evidence, place->time));
        add_method(finding, place->method);
    }
}

void rule_type_checks(const struct evidence *evidence, struct finding *finding)
{
    if (lacks_samples(evidence, finding))
        return;
    nanos present = evidence->work[WORK_TYPE_FOUND].time;
    nanos absent = evidence->work[WORK_TYPE_ABSENT].time;
    double share = evidence_share(evidence, present + absent);
    if (!evidence->health.shows_type_searches) {
        not_examined(finding, "they are seen only in HotSpot on x86-64");
        return;
    }
    if (share < checks_notable) {
        ruled_out(finding, "searching classes' interfaces takes %.0f%% of the CPU time",
                  100 * share);
        return;
    }
    found(finding, share >= checks_warning ? SEVERITY_WARNING : SEVERITY_INFO,
          evidence_cpus(evidence, present + absent),
          "Type checks against interfaces take at least %.0f%% of the CPU time.", 100 * share);
    add_evidence(finding,
                 present >= absent
                     ? "A class has a supertype cache of one entry, which checks against "
                       "different interfaces keep rewriting. Threads on several CPUs fight "
                       "over it, which can cost many times that share."
                     : "Each check that fails goes through all the class's interfaces.");
    describe_checks(evidence, present >= absent ? WORK_TYPE_FOUND : WORK_TYPE_ABSENT, finding);
    add_advice(finding, "Test for the class itself first, or move to JDK 23 or later, which looks "
                        "interfaces up in a table.");
}

static void advise_on_kind(const struct evidence *evidence, enum work_kind kind, const char *name,
                           const char *advice, struct finding *finding)
{
    nanos time = evidence->work[kind].time;
    if (evidence_share(evidence, time) < kind_notable)
        return;
    add_evidence(finding, "In all, %.0f%% goes to %s.", percent(evidence, time), name);
    add_advice(finding, "%s", advice);
}

static const enum work_kind own_kinds[] = {WORK_OWN, WORK_LOGGING, WORK_REGEX, WORK_FINDING_CLASS,
                                           WORK_DEFINING_CLASS};

nanos own_time_for(const struct evidence *evidence, const char *method)
{
    nanos time = 0;
    const struct work_place *place;
    for (size_t i = 0; i < G_N_ELEMENTS(own_kinds); i++)
        for (guint j = 0; (place = place_at(&evidence->work[own_kinds[i]], j)); j++)
            time += g_strcmp0(place->method, method) == 0 ? place->time : 0;
    return time;
}

const char *hottest_own_method(const struct evidence *evidence)
{
    const char *hottest = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(own_kinds); i++) {
        const struct work_place *place = costliest_place(evidence, own_kinds[i]);
        if (place && own_time_for(evidence, place->method) > own_time_for(evidence, hottest))
            hottest = place->method;
    }
    return hottest;
}

void rule_hot_code(const struct evidence *evidence, struct finding *finding)
{
    if (!evidence->knows_own_work) {
        not_examined(finding, "only `jitctl diagnose` looks for it");
        return;
    }
    if (lacks_callers(evidence, finding))
        return;
    nanos time = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(own_kinds); i++)
        time += evidence->work[own_kinds[i]].time;
    double cpus = evidence_cpus(evidence, time);
    if (cpus < busy_cpus * MIN(evidence_allowed_cpus(evidence), 1)) {
        ruled_out(finding, "the application's code uses %.2f CPUs", cpus);
    } else if (evidence_share(evidence, time) < most || slow_time(evidence) > time / 3) {
        not_examined(finding,
                     "much of the CPU time goes to the JVM, or to code that is not optimised");
    } else {
        found(
            finding, SEVERITY_INFO,
            evidence_cpus(evidence, own_time_for(evidence, hottest_own_method(evidence))),
            "The application's own code is hot. No fault of the JVM was found that explains that.");
        describe_places(evidence, own_kinds, G_N_ELEMENTS(own_kinds), finding);
        advise_on_kind(evidence, WORK_LOGGING, "logging",
                       "Log less, and leave the caller's class and line out of the layout.",
                       finding);
        advise_on_kind(evidence, WORK_REGEX, "regular expressions (java.util.regex)",
                       "Compile each pattern once, and look for nested repeats, which backtrack.",
                       finding);
        add_advice(finding, "If that is more than you expect, `jitctl record %d` shows the stacks.",
                   evidence->pid);
    }
}
