// SPDX-License-Identifier: MIT
/* Findings about threads that wait: for a CPU, or for each other. */
#include <math.h>

#include "base/text.h"
#include "diagnose/rules.h"

static const double throttle_notable = 0.1, throttle_warning = 0.25, throttle_critical = 0.75;
static const double wait_notable = 0.3, wait_warning = 0.45, wait_critical = 0.75;
/* Threads that wait, on average. On a busy machine, even an idle JVM's timers wait a little. */
static const double least_waiting = 0.1, least_waiting_if_idle = 0.75;

static const nanos brief_wait = 250 * MICROSECOND; /* well under a time slice */

static double throttled_share(const struct evidence *evidence)
{
    return (double)evidence->quota.throttled_periods / (double)MAX(evidence->quota.periods, 1);
}

static bool is_throttled(const struct evidence *evidence)
{
    return throttled_share(evidence) >= throttle_notable && evidence->quota.throttled_periods >= 2;
}

void rule_cpu_throttled(const struct evidence *evidence, struct finding *finding)
{
    const struct quota *quota = &evidence->quota;
    double share = throttled_share(evidence);
    if (!evidence->quota_known) {
        not_examined(finding, "its cgroup is not visible from here");
    } else if (!is_throttled(evidence)) {
        if (!evidence->quotas_above_known)
            not_examined(finding, "the cgroups above its own are not visible from here");
        else if (quota->cpus <= 0)
            ruled_out(finding, "it has no CPU quota");
        else
            ruled_out(finding, "it stays within its quota of %.3g CPUs", quota->cpus);
    } else {
        double held = evidence_cpus(evidence, quota->throttled_time);
        found(finding, grade(share, throttle_warning, throttle_critical), held,
              "The JVM is held back by a CPU quota of %.3g CPUs.", quota->cpus);
        add_evidence(finding,
                     "Its cgroup ran out of quota in %lu of %lu periods, and was kept off %.2f "
                     "CPUs on average. The JVM used %.2f CPUs.",
                     quota->throttled_periods, quota->periods, held,
                     evidence_cpus(evidence, evidence->cpu));
        add_advice(finding,
                   "Raise the limit to %.0f or more, or remove it (resources.limits.cpu in "
                   "Kubernetes, --cpus in Docker, CPUQuota in systemd).",
                   ceil(1.25 * (quota->cpus + held)));
    }
}

static const double most = 0.85, enough = 0.75; /* of its CPUs' time */

static bool fills_its_cpus(const struct evidence *evidence)
{
    return evidence_cpus(evidence, evidence->cpu) >= most * evidence->cpus;
}

/* Whether no other process took much of its CPUs' time. */
static bool has_cpus_to_itself(const struct evidence *evidence)
{
    return evidence_cpus(evidence, evidence->cpu + MAX(evidence->idle, 0)) >= most * evidence->cpus;
}

static bool cpus_are_busy(const struct evidence *evidence)
{
    return evidence->idle != HEALTH_UNKNOWN &&
           evidence_cpus(evidence, evidence->idle) <= (1 - most) * evidence->cpus;
}

static nanos mean_wait(const struct evidence *evidence)
{
    return evidence->thread_wait / MAX(evidence->thread_turns, 1);
}

/* Threads that pass requests to each other wait a moment at each step, however free the CPUs are.
 */
static bool waits_briefly(const struct evidence *evidence)
{
    return mean_wait(evidence) < brief_wait && !is_throttled(evidence);
}

static bool may_hide_quota(const struct evidence *evidence)
{
    return !evidence->quota_known || (!evidence->quotas_above_known && !cpus_are_busy(evidence));
}

static bool waits_much(const struct evidence *evidence)
{
    return evidence->waits_known && evidence_waiting(evidence) >= wait_notable &&
           (!waits_briefly(evidence) || cpus_are_busy(evidence) || may_hide_quota(evidence)) &&
           evidence_cpus(evidence, evidence->thread_wait) >=
               (evidence_idle(evidence) ? least_waiting_if_idle : least_waiting);
}

/* The kernel counts a wait for quota as one for a CPU. */
bool has_unexplained_waits(const struct evidence *evidence)
{
    return waits_much(evidence) && !is_throttled(evidence) && !fills_its_cpus(evidence) &&
           may_hide_quota(evidence);
}

static const char *advice_on_waiting(const struct evidence *evidence)
{
    if (fills_its_cpus(evidence))
        return "It has more busy threads than CPUs: give it more CPUs, or make its thread pools "
               "smaller.";
    if (cpus_are_busy(evidence) && !has_cpus_to_itself(evidence))
        return "Other processes take its CPUs: move or stop them, or raise this JVM's CPU weight "
               "(its CPU request in Kubernetes).";
    return "The cause is unknown: its CPUs were not seen to be busy throughout. Its threads may "
           "wake in bursts, or be pinned to some of the CPUs.";
}

static void report_waiting(const struct evidence *evidence, struct finding *finding)
{
    double share = evidence_waiting(evidence);
    double used = evidence_cpus(evidence, evidence->cpu);
    double waiting = used * share / (1 - share);
    /* Threads that only wait for each other's turn lose no CPU time, however many they are. */
    finding->harmless = used >= enough * evidence->cpus || waits_briefly(evidence);
    found(finding,
          finding->harmless              ? SEVERITY_INFO
          : has_cpus_to_itself(evidence) ? grade(share, wait_critical, INFINITY)
                                         : grade(share, wait_warning, wait_critical),
          MIN(waiting, evidence_spare_cpus(evidence)),
          "The JVM's threads spend %.0f%% of their working time waiting for a CPU.", 100 * share);
    add_evidence(finding,
                 "On average %.1f threads were ready but not running, for %s at a time. The JVM "
                 "used %.2f CPUs of the %u that it may run on.",
                 waiting, duration_text(mean_wait(evidence)).text, used, evidence->cpus);
    add_advice(finding, "%s", advice_on_waiting(evidence));
}

static void report_stopped(const struct evidence *evidence, struct finding *finding)
{
    found(finding, SEVERITY_CRITICAL, evidence->cpus, "The JVM is not being run at all.");
    if (evidence->stopped == STOPPED_BY_SIGNAL) {
        add_evidence(finding, "A signal has stopped it.");
        add_advice(finding, "Resume it: `kill -CONT %d`.", evidence->pid);
    } else if (evidence->stopped == STOPPED_BY_DEBUGGER) {
        add_evidence(finding, "A debugger or tracer has stopped it.");
        add_advice(finding, "Detach that: `grep TracerPid /proc/%d/status` names it.",
                   evidence->pid);
    } else {
        add_evidence(finding, "Its cgroup is frozen.");
        add_advice(finding, "Thaw the cgroup, as unpausing its container does.");
    }
}

void rule_cpu_starved(const struct evidence *evidence, struct finding *finding)
{
    if (evidence->stopped)
        report_stopped(evidence, finding);
    else if (is_glimpse(evidence))
        not_examined(finding, "the watch was too short to tell");
    else if (!evidence->waits_known)
        not_examined(finding, "this kernel does not record waits for a CPU");
    else if (!evidence_idle(evidence) && evidence->thread_cpu < evidence->cpu / 10 &&
             !waits_much(evidence))
        not_examined(finding, "its busy threads have a low priority, or end too soon to follow");
    else if (!waits_much(evidence))
        ruled_out(finding, "on average %.2f threads wait for a CPU, for %s at a time",
                  evidence_cpus(evidence, evidence->thread_wait),
                  duration_text(mean_wait(evidence)).text);
    else if (is_throttled(evidence) || has_unexplained_waits(evidence))
        not_examined(finding, "its waits cannot be told from those for a CPU quota");
    else
        report_waiting(evidence, finding);
}
