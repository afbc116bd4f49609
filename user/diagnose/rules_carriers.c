// SPDX-License-Identifier: MIT
/* The finding about virtual threads that keep their carriers while they wait. */
#include "diagnose/wait_sites.h"

static const double pinned_notable = 0.2, pinned_warning = 0.5, pinned_critical = 0.85; /* shares */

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
    double queued = average_threads(evidence, waits->queued),
           carriers = average_threads(evidence, waits->carriers);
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
