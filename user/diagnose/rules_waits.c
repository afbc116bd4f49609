// SPDX-License-Identifier: MIT
/* The finding about threads that wait for a pool, a queue, a socket or a file. */
#include "diagnose/wait_sites.h"

/* In threads, on average. */
static const double pool_warning = 4, pool_critical = 32;
static const double waiting_notable = 3, waiting_warning = 6, waiting_critical = 100;
static const double bottleneck_notable = 0.7;

static const nanos long_wait = 10 * MILLISECOND;

static bool is_resource(const struct wait_site *site)
{
    return site->reason >= REASON_POOL && site->reason <= REASON_OTHER;
}

static bool is_held_up(const struct wait_site *site)
{
    return is_resource(site) && site->at_work;
}

/* About how long one wait lasts: the time between wake-ups, by the share of it that is spent so. */
static nanos wait_length(const struct evidence *evidence, const struct wait_site *site)
{
    double later =
        site->sightings - average_threads(evidence, site->sightings); /* than the first dump */
    return (nanos)(MIN(site->repeats / MAX(later, 1), 1) * (double)site->span /
                   (double)MAX(site->wakeups, 1));
}

/* One thread is enough if all else may wait for it: an event loop, or the writer of a journal in a
 * JVM that is otherwise at rest. That may as well be a backup, so it is no alarm. */
static bool is_bottleneck(const struct evidence *evidence, const struct wait_site *site)
{
    bool slow_file = site->reason == REASON_FILE && site->wakeups > 0 &&
                     wait_length(evidence, site) >= long_wait &&
                     evidence_cpus(evidence, evidence->cpu) < 1 - bottleneck_notable;
    return site->at_work && (site->on_event_loop || slow_file) &&
           average_threads(evidence, site->sightings) >= bottleneck_notable;
}

static void advise_on_wait(const struct wait_site *site, struct finding *finding)
{
    if (site->on_event_loop)
        add_advice(finding, "An event loop serves many connections, which all wait with it: make "
                            "that call on another thread.");
    if (!site->at_work)
        add_advice(finding, "The cause is unknown: they may as well be waiting for work.");
    else if (site->reason == REASON_POOL && site->span > 0 && site->wakeups == 0)
        add_advice(finding, "None of them got one during the watch. Look for items that are never "
                            "given back, or that are held for long.");
    else if (site->reason == REASON_POOL)
        add_advice(finding, "Give each item back sooner, or make the pool larger if what lies "
                            "behind it can take more.");
    else if (site->reason == REASON_FULL_QUEUE)
        add_advice(finding, "Its consumers do not keep up: make them faster, or add some.");
    else if (site->reason == REASON_SOCKET || site->reason == REASON_LOOKUP)
        add_advice(finding,
                   "The time is spent outside this JVM: look at the service that this "
                   "call waits for and at the network to it, and give the call a timeout.");
    else if (site->reason == REASON_FILE)
        add_advice(finding, "Look at the device, or at the other end if the file is a pipe.");
    else if (site->reason == REASON_SLEEP)
        add_advice(finding, "Do not sleep while handling a request.");
    else
        add_advice(finding, "The cause is unknown: what would end the wait was not seen.");
}

static void report_wait(const struct evidence *evidence, const struct wait_site *site,
                        GPtrArray *sites, struct finding *finding)
{
    double threads = average_threads(evidence, site->sightings);
    nanos length = wait_length(evidence, site);
    /* Every server waits for its database, and a virtual thread's wait keeps nothing else back. */
    enum severity severity =
        site->reason == REASON_POOL            ? grade(threads, pool_warning, pool_critical)
        : site->at_work && length >= long_wait ? grade(threads, waiting_warning, waiting_critical)
                                               : SEVERITY_INFO;
    found(finding, MAX(severity, site->on_event_loop ? SEVERITY_WARNING : SEVERITY_INFO),
          MIN(threads, evidence_spare_cpus(evidence)),
          "On average %.0f of %u threads wait %s in %s.", threads, evidence->waits->threads,
          awaited_text(site->reason), site->method ?: "one place");
    describe_sites(evidence, sites, "Waiting", finding);
    if (site->span > 0 && site->wakeups == 0)
        add_evidence(finding, "They were not seen to wake.");
    else if (site->span > 0)
        add_evidence(finding, "They sleep for about %s at a time.", duration_text(length).text);
    advise_on_wait(site, finding);
}

/* Outside a request, a thread that reads a socket or a file again and again may be a client whose
 * server is slow. One that takes from a queue, or never wakes, is more likely idle. */
static bool may_be_held_up(const struct evidence *evidence, const struct wait_site *site)
{
    return (site->reason == REASON_SOCKET || site->reason == REASON_FILE ||
            site->reason == REASON_RESULT || site->reason == REASON_PERMIT) &&
           site->wakeups > 0 && wait_length(evidence, site) >= long_wait;
}

static const struct wait_site *crowded(const struct evidence *evidence, const GPtrArray *sites)
{
    const struct wait_site *first = NULL;
    for (guint i = 0; i < sites->len; i++) {
        const struct wait_site *site = sites->pdata[i];
        double least = site->reason == REASON_POOL ? 1 : waiting_notable;
        if (site->on_event_loop && is_bottleneck(evidence, site))
            return site;
        if (!first &&
            (is_bottleneck(evidence, site) || average_threads(evidence, site->sightings) >= least))
            first = site;
    }
    return first;
}

void rule_threads_waiting(const struct evidence *evidence, struct finding *finding)
{
    if (lacks_dumps(evidence, 2, finding))
        return;
    double held_threads, all_threads;
    g_autoptr(GPtrArray) held = sites_with(evidence, is_held_up, &held_threads);
    g_autoptr(GPtrArray) all = sites_with(evidence, is_resource, &all_threads);
    const struct wait_site *doubtful = crowded(evidence, all);
    if (crowded(evidence, held))
        report_wait(evidence, crowded(evidence, held), held, finding);
    else if (doubtful && may_be_held_up(evidence, doubtful))
        report_wait(evidence, doubtful, all, finding);
    else if (doubtful)
        not_examined(finding, "%.0f threads wait in %s, perhaps for work",
                     average_threads(evidence, doubtful->sightings),
                     doubtful->method ?: "code that could not be read");
    else if (!lacks_virtual(evidence, finding))
        ruled_out(finding,
                  "on average %.1f threads wait for a pool, queue, socket or file in a task",
                  held_threads);
}
