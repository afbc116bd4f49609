// SPDX-License-Identifier: MIT
/* The finding about threads that wait for monitors, locks and classes. */
#include "diagnose/wait_sites.h"

static const double blocked_notable = 0.5, blocked_warning = 4, blocked_critical = 32; /* threads */
static const double spinning_notable = 0.1; /* of the CPU time */

static bool is_lock(const struct wait_site *site)
{
    return reason_is_lock(site->reason);
}

static bool is_class(const struct wait_site *site)
{
    return site->reason == REASON_CLASS;
}

double threads_awaiting_classes(const struct evidence *evidence)
{
    double threads;
    g_ptr_array_unref(sites_with(evidence, is_class, &threads));
    const GArray *deadlocked = evidence->waits->deadlocked;
    for (guint i = 0; i < deadlocked->len; i++)
        if (is_class(&g_array_index(deadlocked, struct wait_site, i)))
            return threads + deadlocked->len + evidence->waits->behind_deadlock;
    return threads;
}

nanos contention_time(const struct evidence *evidence)
{
    double threads;
    g_ptr_array_unref(sites_with(evidence, is_lock, &threads));
    return threads >= blocked_notable ? evidence->work[WORK_LOCKING].time : 0;
}

static void describe_owner(const struct wait_site *site, struct finding *finding)
{
    const struct wait_owner *owner = &site->owner;
    g_autofree char *text = where_text(owner->method, owner->line, owner->call);
    if (site->lock)
        add_evidence(finding,
                     site->reason == REASON_CLASS ? "The class is %s." : "The lock's class is %s.",
                     site->lock);
    if (owner->ended)
        add_evidence(finding, "Its owner, \"%s\", has ended.", owner->name);
    else if (owner->sightings)
        add_evidence(finding, "For %.0f%% of their waiting, its owner was %s%s%s.",
                     100.0 * owner->sightings / site->sightings,
                     owner->state == JAVA_IO          ? "in I/O"
                     : owner->state == JAVA_SAFEPOINT ? "paused"
                                                      : java_state_name(owner->state),
                     owner->method ? " in " : "", owner->method ? text : "");
    else
        add_evidence(finding, "Its owner is unknown.");
    if (owner->sightings >= site->sightings / 4)
        add_method(finding, owner->method);
}

static void advise_on_lock(const struct evidence *evidence, const struct wait_site *site,
                           struct finding *finding)
{
    bool still = site->repeats > 0 && site->owner_still == site->repeats;
    bool moving = site->wakeups > site->repeats || site->repeats < site->sightings / 2;
    if (site->owner.ended)
        add_advice(finding, "Only a restart frees it. Release the lock in a finally block.");
    else if (site->reason == REASON_CLASS)
        add_advice(finding, "Move the slow work out of the static initialiser, or do it before the "
                            "threads start.");
    else if (still)
        add_advice(finding,
                   "\"%s\" held it throughout, and did not run. Do not wait while holding it.",
                   site->owner.name);
    else if (site->owner.sightings || moving)
        add_advice(finding,
                   "Hold the %s for less time, or give each thread or key a lock of its own.",
                   site->reason == REASON_MONITOR ? "monitor" : "lock");
    else
        add_advice(finding, "The cause is unknown: the same threads waited throughout.");
    add_advice(finding, "`jitctl threads %d` shows the stacks.", evidence->pid);
}

static const char *mostly_wanted(const GPtrArray *sites)
{
    const struct wait_site *first = sites->pdata[0];
    unsigned all = 0, alike = 0;
    for (guint i = 0; i < sites->len; i++) {
        const struct wait_site *site = sites->pdata[i];
        all += site->sightings;
        alike += site->reason == first->reason ? site->sightings : 0;
    }
    return alike >= 0.8 * all ? awaited_text(first->reason) : "for locks";
}

void rule_threads_blocked(const struct evidence *evidence, struct finding *finding)
{
    if (lacks_dumps(evidence, 2, finding))
        return;
    double threads;
    g_autoptr(GPtrArray) sites = sites_with(evidence, is_lock, &threads);
    if (threads < blocked_notable) {
        if (evidence->waits->deadlocked->len)
            not_examined(finding, "those that wait are in or behind the deadlock");
        else if (has_stalled_threads(evidence))
            not_examined(finding, "threads wait inside the JVM, for something unknown");
        else if (!lacks_virtual(evidence, finding))
            ruled_out(finding, "on average %.1f threads wait for a lock", threads);
        return;
    }
    const struct wait_site *first = sites->pdata[0];
    nanos spinning = contention_time(evidence);
    /* A young JVM's threads do wait for each other's classes, but not for long. */
    bool usual = is_class(first) && first->repeats < first->sightings / 2;
    found(finding, usual ? SEVERITY_INFO : grade(threads, blocked_warning, blocked_critical),
          MIN(threads, evidence_spare_cpus(evidence)) + evidence_cpus(evidence, spinning),
          "On average %.0f of %u threads wait %s.", threads, evidence->waits->threads,
          mostly_wanted(sites));
    if (evidence_share(evidence, spinning) >= spinning_notable)
        add_evidence(finding, "Competing for monitors takes %.0f%% of the CPU time.",
                     percent(evidence, spinning));
    describe_owner(first, finding);
    describe_sites(evidence, sites, "Waiting", finding);
    advise_on_lock(evidence, first, finding);
}
