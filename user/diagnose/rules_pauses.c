// SPDX-License-Identifier: MIT
/* Findings about the JVM's pauses. */
#include "diagnose/rules.h"

#include <math.h>

static const double pause_warning = 0.1, pause_critical = 0.4; /* of the window */
static const double blamed_share = 0.3;                        /* of the waits for a late thread */
static const double stalled_notable = 0.5;                     /* of the censuses */
static const nanos long_pause = 500 * MILLISECOND, pause_overhead = 5 * MILLISECOND;

static double window_share(const struct evidence *evidence, nanos time)
{
    return CLAMP(evidence_cpus(evidence, time), 0, 1);
}

bool is_in_long_pause(const struct evidence *evidence)
{
    return evidence->open_pause >= MAX(long_pause, evidence->length / 2);
}

bool has_stalled_threads(const struct evidence *evidence)
{
    return evidence->censuses >= 3 && evidence->stalled >= stalled_notable;
}

/* Some collectors count their concurrent work too. None counts the start and end of its pauses,
 * which matter where nearly every pause is a short collection. */
static nanos gc_pause_time(const struct evidence *evidence)
{
    const struct vm_totals *rise = &evidence->rise;
    nanos counted = MAX(MIN(rise->collection_time, rise->safepoint_time), 0);
    nanos held = rise->safepoint_time - rise->safepoint_sync_time;
    bool only_gc = rise->collections >= rise->safepoints - rise->safepoints / 10 &&
                   (held - counted) / MAX(rise->collections, 1) <= pause_overhead;
    return only_gc && rise->collections > 0 ? MAX(counted, held) : counted;
}

/* The collector's threads also work in other pauses, such as a heap histogram's. Only the VM's
 * symbols tell the two apart. Without them, where those pauses outweigh the collector's own, all
 * the time that fits into them is in doubt. */
static nanos doubtful_gc_time(const struct evidence *evidence)
{
    const struct vm_totals *rise = &evidence->rise;
    if (rise->safepoint_time == HEALTH_UNKNOWN ||
        evidence->work[WORK_OPERATION].time + evidence->work[WORK_INSPECTING].time > 0)
        return 0;
    nanos own = gc_pause_time(evidence);
    nanos other = rise->safepoint_time - rise->safepoint_sync_time - own;
    if (evidence->health.collectors_rest && !evidence->open_pause_waits)
        other += evidence->open_pause;
    /* A short pause can use more CPUs than a quota gives. */
    double cpus = rise->collections > 0 ? evidence_allowed_cpus(evidence) : evidence->cpus;
    return other > own ? other * (nanos)ceil(cpus) : 0;
}

double gc_threads_share(const struct evidence *evidence)
{
    nanos time =
        MAX(evidence->samples.category_time[CATEGORY_GC] - evidence->work[WORK_INSPECTING].time, 0);
    return has_samples(evidence) ? evidence_share(evidence, time) : 0;
}

double gc_cpu_share(const struct evidence *evidence)
{
    return MAX(gc_threads_share(evidence) - evidence_share(evidence, doubtful_gc_time(evidence)),
               0);
}

double gc_pause_share(const struct evidence *evidence)
{
    return window_share(evidence, gc_pause_time(evidence));
}

static const struct hot_spot *blamed(const GArray *spots)
{
    const struct hot_spot *first = spots->len ? &g_array_index(spots, struct hot_spot, 0) : NULL;
    return first && first->amount >= blamed_share ? first : NULL;
}

static char *late_thread(const struct hot_spot *spot)
{
    return spot->thread ? g_strdup_printf("The late thread, \"%s\",", spot->thread)
                        : g_strdup("The late thread");
}

static void blame_call(const struct evidence *evidence, const struct hot_spot *call,
                       struct finding *finding)
{
    g_autofree char *thread = late_thread(call), *line = g_strdup_printf(", line %d", call->line);
    add_evidence(finding, "%s was in the JVM's own code, called from %s%s.", thread, call->method,
                 call->line ? line : "");
    add_method(finding, call->method);
    if (call->allocates) {
        add_evidence(finding,
                     "That code makes an array, and the JVM cannot pause while it zeroes one.");
        add_advice(finding, "Allocate smaller arrays there, or reuse the large one.");
    } else {
        add_advice(finding, "The cause is unknown.");
    }
    add_advice(finding, "`jitctl record %d` shows what the JVM does for that method.",
               evidence->pid);
}

static void blame_latecomer(const struct evidence *evidence, struct finding *finding)
{
    const struct hot_spot *loop = blamed(evidence->late_in_loops);
    const struct hot_spot *call = blamed(evidence->late_in_vm);
    if (call && (!loop || call->amount > loop->amount)) {
        blame_call(evidence, call, finding);
    } else if (loop) {
        g_autofree char *thread = late_thread(loop);
        add_evidence(finding, "%s was running the optimised code of %s.", thread, loop->method);
        add_method(finding, loop->method);
        if (evidence->remedies.poll_in_loops)
            add_advice(finding,
                       "In this JVM, a long loop over an int has no point at which it can be "
                       "paused. Restart with %s.",
                       evidence->remedies.poll_in_loops);
        else
            add_advice(finding, "The cause is unknown: this JVM can pause its loops already.");
    } else {
        add_advice(finding, "The cause is unknown: no one place was seen to keep a thread from "
                            "stopping. One that waits for a CPU or for memory is late anywhere.");
    }
}

/* The VM's own thread is busy for most of a pause, so its samples tell what the pauses are for. */
static void advise_on_operations(const struct evidence *evidence, struct finding *finding)
{
    const struct work_place *operation = costliest_place(evidence, WORK_OPERATION);
    const struct party *dumper = party_in(evidence, PARTY_DUMPS);
    const struct vm_totals *rise = &evidence->rise;
    nanos held = MAX(rise->safepoint_time - gc_pause_time(evidence), evidence->open_pause);
    bool named = operation && held > 0 && operation->time >= held / 2;
    if (held > 0 && evidence->work[WORK_INSPECTING].time >= held / 2) {
        add_evidence(finding,
                     "In them the JVM walks the heap, for a class histogram or a heap dump.");
        add_advice(finding, "Stop the tool or agent that asks for those, or run it less often.");
        return;
    }
    if (named)
        add_evidence(finding, "Most of their time goes to the JVM's %s.", operation->call);
    if (dumper && held > 0 && dumper->share >= window_share(evidence, held) / 2) {
        describe_party(dumper, "asks for thread dumps in", finding);
        add_advice(finding, "Take thread dumps less often, or without stacks and locks.");
    } else if (named) {
        add_advice(finding, "Stop what asks for that operation, such as a tool that runs jcmd, "
                            "jstack or jmap.");
    } else {
        add_advice(finding,
                   "The cause is unknown. After a restart, %s names what each pause is for, such "
                   "as a thread dump.",
                   evidence->remedies.log_safepoints);
    }
}

static bool is_open_collection(const struct evidence *evidence)
{
    if (evidence->health.phase != PAUSE_UNKNOWN)
        return evidence->health.phase == PAUSE_COLLECTING;
    return evidence->open_pause_collects && !evidence->open_pause_waits &&
           !evidence->health.collectors_rest &&
           evidence->work[WORK_INSPECTING].time < evidence->open_pause / 2;
}

static void report_open_pause(const struct evidence *evidence, struct finding *finding)
{
    double share = window_share(evidence, evidence->open_pause);
    found(finding, share >= pause_critical ? SEVERITY_CRITICAL : SEVERITY_WARNING,
          share * evidence->cpus, "The JVM has kept its threads paused for %.1f s, and still does.",
          to_seconds(evidence->open_pause));
    if (evidence->open_pause_waits) {
        add_evidence(finding, "The pause (a safepoint) is waiting for a thread to stop.");
        blame_latecomer(evidence, finding);
        return;
    }
    add_evidence(finding, "No thread was seen to be late for the pause (a safepoint).");
    if (is_open_collection(evidence))
        add_advice(finding, "The collector is at work: see gc-bound.");
    else
        advise_on_operations(evidence, finding);
}

static void clear_pauses(const struct evidence *evidence, struct finding *finding, double share)
{
    if (evidence->health.paused == HEALTH_UNKNOWN)
        not_examined(finding, "a pause that has not ended cannot be seen in this JVM");
    else if (evidence->open_pause > 0)
        not_examined(finding, "a pause had not ended; watch again");
    else if (has_stalled_threads(evidence))
        not_examined(finding, "threads wait inside the JVM, perhaps for a pause to begin");
    else
        ruled_out(finding, "pauses other than for garbage take %.1f%% of the time", 100 * share);
}

static double glanced_share(const struct glances *glances, uint64_t count)
{
    return (double)count / (double)MAX(glances->total, 1);
}

static void clear_glanced(const struct evidence *evidence, struct finding *finding)
{
    const struct glances *glances = &evidence->glances;
    uint64_t paused = glances->seen[PAUSE_REACHING] + glances->seen[PAUSE_OTHER];
    if (glances_most(glances, paused + glances->seen[PAUSE_UNKNOWN]) >= pause_warning)
        not_examined(finding,
                     "%lu of %lu looks found one; that is too few, or they came too late, to tell",
                     paused, glances->total);
    else
        clear_pauses(evidence, finding, glanced_share(glances, paused));
}

static void judge_glances(const struct evidence *evidence, struct finding *finding)
{
    const struct glances *glances = &evidence->glances;
    uint64_t reaching = glances->on_time[PAUSE_REACHING];
    uint64_t paused = reaching + glances->on_time[PAUSE_OTHER];
    if (glances_least(glances, paused) < pause_warning) {
        clear_glanced(evidence, finding);
        return;
    }
    double share = glanced_share(glances, paused);
    found(
        finding, grade(share, pause_warning, pause_critical),
        share * MAX(evidence_cpus(evidence, evidence->cpu), 1),
        "The JVM pauses the application for about %.0f%% of the time, besides collecting garbage.",
        100 * share);
    add_evidence(finding,
                 "Of %lu looks at random instants, %lu found it stopping its threads, "
                 "and %lu in a pause that is no collection.",
                 glances->total, reaching, paused - reaching);
    if (2 * reaching >= paused)
        add_evidence(finding, "So the pauses are very many, or a thread is slow to stop.");
    advise_on_operations(evidence, finding);
}

void rule_safepoint_pauses(const struct evidence *evidence, struct finding *finding)
{
    const struct vm_totals *rise = &evidence->rise;
    /* One collection is gc-bound's to judge, unless it leaves nothing else to see. */
    if (is_in_long_pause(evidence) ||
        (evidence->open_pause >= MAX(long_pause, evidence->length / 10) &&
         !is_open_collection(evidence))) {
        report_open_pause(evidence, finding);
        return;
    }
    if (evidence->health.phase != PAUSE_UNKNOWN) {
        judge_glances(evidence, finding);
        return;
    }
    if (rise->safepoint_time == HEALTH_UNKNOWN) {
        not_examined(finding, "the JVM's performance counters are switched off");
        return;
    }
    double paused = window_share(evidence, rise->safepoint_time);
    double reaching = window_share(evidence, rise->safepoint_sync_time);
    double collecting = window_share(evidence, gc_pause_time(evidence));
    double share = MAX(paused - collecting, reaching);
    if (share < pause_warning) {
        clear_pauses(evidence, finding, share);
        return;
    }
    found(finding, grade(share, pause_warning, pause_critical),
          share * MAX(evidence_cpus(evidence, evidence->cpu), 1),
          "The JVM pauses the application for %.0f%% of the time.", 100 * MAX(paused, reaching));
    add_evidence(finding,
                 "Pauses (safepoints) during the watch: %ld. Waiting for the last thread to stop "
                 "took %.0f%% of the time, and collecting garbage %.0f%%.",
                 rise->safepoints, 100 * reaching, 100 * collecting);
    (reaching >= share / 2 ? blame_latecomer : advise_on_operations)(evidence, finding);
}
