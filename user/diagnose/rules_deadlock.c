// SPDX-License-Identifier: MIT
/* The finding about threads that wait for each other for good. */
#include "diagnose/wait_sites.h"

enum {
    DESCRIBED_THREADS = 8
};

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
