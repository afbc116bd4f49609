// SPDX-License-Identifier: MIT
/* Findings about threads that wait: for each other, for a resource, or on a carrier. */
#include "diagnose/rules.h"

/* In threads, on average. */
static const double blocked_notable = 0.5, blocked_warning = 4, blocked_critical = 32;
static const double waiting_notable = 3, waiting_warning = 6, waiting_critical = 100;
static const double bottleneck_notable = 0.7;
static const double pinned_notable = 0.2, pinned_warning = 0.5, pinned_critical = 0.85; /* shares */
static const double spinning_notable = 0.1; /* of the CPU time */
static const nanos long_wait = 10 * MILLISECOND;

enum {
    DESCRIBED_SITES = 4,
    DESCRIBED_THREADS = 8,
};

/* Each follows "wait". */
static const char *const wanted[] = {
    [REASON_MONITOR] = "to enter synchronized code",
    [REASON_LOCK] = "for a lock of java.util.concurrent",
    [REASON_CLASS] = "for a class to be initialised",
    [REASON_POOL] = "for an item from a pool",
    [REASON_FULL_QUEUE] = "for room in a queue",
    [REASON_EMPTY_QUEUE] = "for an item from a queue",
    [REASON_PERMIT] = "for a semaphore",
    [REASON_RESULT] = "for another thread's result",
    [REASON_LOOKUP] = "for a host name to be looked up",
    [REASON_SOCKET] = "for a socket",
    [REASON_FILE] = "for a file",
    [REASON_SLEEP] = "for a sleep to end",
    [REASON_OTHER] = "for something unknown",
};

typedef bool site_test(const struct wait_site *site);

static double average(const struct evidence *evidence, unsigned sightings)
{
    return (double)sightings / MAX(evidence->waits->dumps, 1);
}

/* The sites (struct wait_site *) that pass, the most crowded first, and their threads. */
static GPtrArray *sites_with(const struct evidence *evidence, site_test *test, double *threads)
{
    GPtrArray *sites = g_ptr_array_new();
    *threads = 0;
    for (guint i = 0; i < evidence->waits->sites->len; i++) {
        struct wait_site *site = &g_array_index(evidence->waits->sites, struct wait_site, i);
        if (test(site)) {
            g_ptr_array_add(sites, site);
            *threads += average(evidence, site->sightings);
        }
    }
    return sites;
}

static void describe_sites(const struct evidence *evidence, const GPtrArray *sites,
                           const char *verb, struct finding *finding)
{
    const struct wait_site *first = sites->pdata[0];
    for (guint i = 0; i < MIN(sites->len, DESCRIBED_SITES); i++) {
        const struct wait_site *site = sites->pdata[i];
        if (site->sightings < first->sightings / 10)
            break;
        g_autofree char *text = where_text(site->method, site->line, site->call);
        add_evidence(finding, "%s in %s: %.1f threads.", verb, text,
                     average(evidence, site->sightings));
        add_method(finding, site->method);
    }
}

static bool lacks_dumps(const struct evidence *evidence, unsigned least, struct finding *finding)
{
    if (evidence->waits->dumps < least)
        not_examined(finding, evidence->waits->dumps
                                  ? "its threads were read only once; watch for longer"
                                  : "its threads could not be read");
    return evidence->waits->dumps < least;
}

static bool lacks_virtual(const struct evidence *evidence, struct finding *finding)
{
    if (evidence->waits->lacks_virtual)
        not_examined(finding, "not all of its virtual threads were seen");
    return evidence->waits->lacks_virtual;
}

static void describe_deadlocked(const struct wait_site *site, struct finding *finding)
{
    g_autofree char *text = where_text(site->method, site->line, NULL);
    const char *lock = site->lock ?: "unknown class";
    if (site->reason == REASON_CLASS)
        add_evidence(finding, "\"%s\" waits in %s for %s, which \"%s\" is initialising.",
                     site->thread, text, lock, site->owner.name);
    else if (site->reason == REASON_RESULT)
        add_evidence(finding, "\"%s\" waits in %s for \"%s\" to end.", site->thread, text,
                     site->owner.name);
    else
        add_evidence(finding, "\"%s\" waits in %s for a %s (%s) that \"%s\" holds.", site->thread,
                     text, site->reason == REASON_MONITOR ? "monitor" : "lock", lock,
                     site->owner.name);
    add_method(finding, site->method);
}

void rule_deadlock(const struct evidence *evidence, struct finding *finding)
{
    const struct waits *waits = evidence->waits;
    guint count = waits->deadlocked->len;
    if (count == 0) {
        if (!lacks_dumps(evidence, 1, finding) && !lacks_virtual(evidence, finding))
            ruled_out(finding, "no threads wait for each other's locks or classes");
        return;
    }
    found(finding, SEVERITY_CRITICAL, MIN(count + waits->behind_deadlock, evidence->cpus),
          count > 1 ? "%u threads wait for each other, and will never go on."
                    : "%u thread waits for itself, and will never go on.",
          count);
    unsigned reasons = 0;
    for (guint i = 0; i < count; i++) {
        const struct wait_site *site = &g_array_index(waits->deadlocked, struct wait_site, i);
        reasons |= 1U << site->reason;
        if (i < DESCRIBED_THREADS)
            describe_deadlocked(site, finding);
    }
    if (waits->behind_deadlock)
        add_evidence(finding, "Threads that wait behind them: %u.", waits->behind_deadlock);
    add_advice(finding, "Only a restart ends it; `jitctl threads %d` gives their stacks first.",
               evidence->pid);
    if (reasons & 1U << REASON_CLASS)
        add_advice(finding,
                   "Keep those static initialisers from waiting for other classes, locks or "
                   "threads, or initialise the classes on one thread at the start.");
    else if (reasons & 1U << REASON_RESULT)
        add_advice(finding, "Do not wait for a thread to end while holding what it needs.");
    else
        add_advice(finding, count > 1 ? "Take those locks in the same order everywhere."
                                      : "Release the lock before asking for it in another mode.");
}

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
    return alike >= 0.8 * all ? wanted[first->reason] : "for locks";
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
    double later = site->sightings - average(evidence, site->sightings); /* than the first dump */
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
           average(evidence, site->sightings) >= bottleneck_notable;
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
    double threads = average(evidence, site->sightings);
    nanos length = wait_length(evidence, site);
    /* Every server waits for its database, and a virtual thread's wait keeps nothing else back. */
    enum severity severity =
        site->reason == REASON_POOL            ? grade(threads, blocked_warning, blocked_critical)
        : site->at_work && length >= long_wait ? grade(threads, waiting_warning, waiting_critical)
                                               : SEVERITY_INFO;
    found(finding, MAX(severity, site->on_event_loop ? SEVERITY_WARNING : SEVERITY_INFO),
          MIN(threads, evidence_spare_cpus(evidence)),
          "On average %.0f of %u threads wait %s in %s.", threads, evidence->waits->threads,
          wanted[site->reason], site->method ?: "one place");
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
            (is_bottleneck(evidence, site) || average(evidence, site->sightings) >= least))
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
                     average(evidence, doubtful->sightings),
                     doubtful->method ?: "code that could not be read");
    else if (!lacks_virtual(evidence, finding))
        ruled_out(finding,
                  "on average %.1f threads wait for a pool, queue, socket or file in a task",
                  held_threads);
}

static bool is_pinned(const struct wait_site *site)
{
    return site->reason == REASON_PINNED;
}

void rule_carriers_pinned(const struct evidence *evidence, struct finding *finding)
{
    static const char *const texts[][2] = {
        [PIN_MONITOR] =
            {"They wait inside or for synchronized code, which pins up to JDK 23.",
             "Replace that synchronized with a ReentrantLock, or move to JDK 24 or later."},
        [PIN_NATIVE_FRAME] = {"They wait in Java code that native code has called.",
                              "Make that native call on a platform thread."},
        [PIN_CLASS] =
            {"They wait inside or for a static initialiser.",
             "Move the wait out of the initialiser, or run that on a platform thread first."},
        [PIN_SYSTEM_CALL] = {"They sleep in a system call that the JVM cannot make asynchronous.",
                             "Make that call on a platform thread."},
        [PIN_UNKNOWN] = {"What pins them was not seen.", "The cause is unknown."},
    };
    const struct waits *waits = evidence->waits;
    if (lacks_dumps(evidence, 2, finding))
        return;
    double threads;
    g_autoptr(GPtrArray) sites = sites_with(evidence, is_pinned, &threads);
    /* The scheduler starts a carrier for each CPU before it lets a virtual thread wait. */
    double queued = average(evidence, waits->queued), carriers = average(evidence, waits->carriers);
    double most = queued >= 1 ? carriers : MAX(carriers, evidence_allowed_cpus(evidence));
    double share = threads / MAX(most, 1);
    if (share < pinned_notable) {
        ruled_out(finding, "on average %.1f virtual threads wait on their carriers", threads);
        return;
    }
    bool harms = queued >= 1 || waits->lacks_virtual;
    found(finding, harms ? grade(share, pinned_warning, pinned_critical) : SEVERITY_INFO,
          MIN(threads, evidence_spare_cpus(evidence)),
          "On average %.1f of %.0f carriers are pinned by virtual threads that wait.", threads,
          carriers);
    enum pin pin = ((const struct wait_site *)sites->pdata[0])->pin;
    add_evidence(finding, "%s", texts[pin][0]);
    describe_sites(evidence, sites, "Pinned", finding);
    if (!waits->lacks_virtual)
        add_evidence(finding, "Meanwhile %.0f virtual threads are ready, but have no carrier.",
                     queued);
    add_advice(finding, "%s", texts[pin][1]);
}
