// SPDX-License-Identifier: MIT
/* The finding for symptoms that no other rule accounts for. Each adds its own sentences. */
#include "diagnose/slow_code.h"

/* Shares of the JVM's CPU time. */
static const double slow_large = 0.2, runtime_large = 0.3;
static const double stranded_warning = 0.3, stranded_critical = 0.65;

static const double wait_warning = 0.45; /* of its threads' working time */

static void add_symptom(struct finding *finding, enum severity severity, double cost,
                        const char *summary)
{
    found(finding, MAX(severity, finding->severity), finding->cost + cost, "%s", summary);
}

/* Some applications make new code all the time, so only code that is left behind is an alarm. */
static void look_at_slow_code(const struct evidence *evidence, struct finding *finding)
{
    nanos stranded = total_cost(evidence, stranded_cost);
    bool warming = is_warming_up(evidence);
    nanos time = warming ? stranded : open_time(evidence);
    nanos compiling = warming ? 0 : open_compile_time(evidence);
    if (compilers_are_hindered(evidence) || is_disturbed(evidence) ||
        evidence_share(evidence, time + compiling) < slow_large ||
        !is_heavy(evidence, time + compiling))
        return;
    nanos interpreted = MIN(evidence->samples.category_time[CATEGORY_INTERPRETER], time);
    nanos left = is_compiling(evidence) ? stranded : MAX(stranded, interpreted);
    g_autofree char *summary =
        g_strdup_printf("%.0f%% of the CPU time goes to %s, for no known reason.",
                        percent(evidence, time + compiling),
                        compiling > time / 10 ? "the compilers and to code that is not optimised"
                                              : "code that is not optimised");
    add_symptom(finding, grade(evidence_share(evidence, left), stranded_warning, stranded_critical),
                evidence_cpus(evidence, time + compiling), summary);
    add_evidence(finding, "%.0f%% is interpreted.", percent(evidence, interpreted));
    if (stranded > 0)
        add_evidence(finding,
                     "%.0f%% is in hot methods that stayed slow while a compiler was idle.",
                     percent(evidence, stranded));
    describe_progress(evidence, finding);
    add_methods(evidence, finding, stranded_cost);
    if (!warming)
        add_methods(evidence, finding, open_cost);
}

static nanos runtime_cost(const struct evidence *evidence G_GNUC_UNUSED,
                          const struct hot_method *method)
{
    return method->runtime_time + (storm_cost(evidence, method) ? 0 : method->deopt_time);
}

static nanos storm_deopt_cost(const struct evidence *evidence, const struct hot_method *method)
{
    return storm_cost(evidence, method) ? method->deopt_time : 0;
}

/* It is no alarm, since calls of foreign functions look the same. */
static void look_at_runtime(const struct evidence *evidence, struct finding *finding)
{
    nanos time =
        evidence->runtime_time + evidence->deopt_time - total_cost(evidence, storm_deopt_cost);
    if (exception_time(evidence))
        time -= MIN(time, evidence->throw_time);
    time -= MIN(time, evidence->work[WORK_DEBUGGER].time + contention_time(evidence));
    if (evidence_share(evidence, time) < runtime_large || !is_heavy(evidence, time))
        return;
    g_autofree char *summary = g_strdup_printf(
        "%.0f%% of the CPU time goes to native code, such as the JVM's own, that no "
        "native method called.",
        percent(evidence, time));
    add_symptom(finding, SEVERITY_INFO, evidence_cpus(evidence, time), summary);
    add_evidence(finding, "Samples show it directly below Java code.");
    add_methods(evidence, finding, runtime_cost);
}

static void look_at_paging(const struct evidence *evidence, struct finding *finding)
{
    if (!pages_much(evidence) || is_cramped(evidence))
        return;
    nanos time = evidence->work[WORK_PAGING].time;
    add_symptom(finding, SEVERITY_INFO, evidence_cpus(evidence, time),
                "The kernel is busy reading in the JVM's pages, or making room for them.");
    add_evidence(finding,
                 "That takes %.0f%% of the CPU time. %s may be short of memory, or a mapped file "
                 "may be new to it.",
                 percent(evidence, time),
                 evidence->memory.process.limit > 0 ? "Its cgroup or the host" : "The host");
    add_method(finding, costliest_place(evidence, WORK_PAGING)->method);
}

static void look_at_stalls(const struct evidence *evidence, struct finding *finding)
{
    if (!has_stalled_threads(evidence) || is_gc_bound(evidence) || has_debugger_events(evidence))
        return;
    double threads = 0;
    for (guint i = 0; i < evidence->stalls->len; i++)
        threads += g_array_index(evidence->stalls, struct hot_spot, i).amount;
    if (threads > 0 && threads_awaiting_classes(evidence) >= 0.8 * threads)
        return;
    for (guint i = 0; i < evidence->stalls->len; i++)
        add_method(finding, g_array_index(evidence->stalls, struct hot_spot, i).method);
    /* Threads do wait for each other in the VM while classes load, and while CPUs are scarce. */
    bool usual = (has_samples(evidence) && is_warming_up(evidence)) ||
                 (!evidence_idle(evidence) && evidence_waiting(evidence) >= wait_warning);
    add_symptom(finding, usual ? SEVERITY_INFO : SEVERITY_WARNING, MIN(threads, evidence->cpus),
                "The JVM keeps threads waiting where their code asks for no wait.");
    add_evidence(finding, "That was so for %.0f%% of the time, with %.1f threads on average.",
                 100 * evidence->stalled, threads);
}

static void look_at_waits(const struct evidence *evidence, struct finding *finding)
{
    if (!has_unexplained_waits(evidence))
        return;
    add_symptom(finding,
                evidence_waiting(evidence) >= wait_warning ? SEVERITY_WARNING : SEVERITY_INFO,
                MIN(evidence_cpus(evidence, evidence->thread_wait), evidence->cpus),
                "The JVM's threads are often ready, but are not run.");
    add_evidence(finding,
                 "They wait for %.0f%% of their working time, for other processes or for a CPU "
                 "quota that cannot be seen from here.",
                 100 * evidence_waiting(evidence));
}

void rule_unexplained(const struct evidence *evidence, struct finding *finding)
{
    if (has_samples(evidence)) {
        look_at_slow_code(evidence, finding);
        look_at_runtime(evidence, finding);
        look_at_paging(evidence, finding);
    }
    look_at_stalls(evidence, finding);
    look_at_waits(evidence, finding);
    if (finding->summary->len > 0)
        add_advice(finding, "The cause is unknown.");
    else if (!lacks_samples(evidence, finding))
        ruled_out(finding, "no large share is in slow code or in the JVM without a finding");
}
