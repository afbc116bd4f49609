// SPDX-License-Identifier: MIT
#include "diagnose/wait_sites.h"

enum {
    DESCRIBED_SITES = 4
};

const char *awaited_text(enum wait_reason reason)
{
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
    return wanted[reason];
}

double average_threads(const struct evidence *evidence, unsigned sightings)
{
    return (double)sightings / MAX(evidence->waits->dumps, 1);
}

GPtrArray *sites_with(const struct evidence *evidence, site_test *test, double *threads)
{
    GPtrArray *sites = g_ptr_array_new();
    *threads = 0;
    for (guint i = 0; i < evidence->waits->sites->len; i++) {
        struct wait_site *site = &g_array_index(evidence->waits->sites, struct wait_site, i);
        if (test(site)) {
            g_ptr_array_add(sites, site);
            *threads += average_threads(evidence, site->sightings);
        }
    }
    return sites;
}

void describe_sites(const struct evidence *evidence, const GPtrArray *sites, const char *verb,
                    struct finding *finding)
{
    const struct wait_site *first = sites->pdata[0];
    for (guint i = 0; i < MIN(sites->len, DESCRIBED_SITES); i++) {
        const struct wait_site *site = sites->pdata[i];
        if (site->sightings < first->sightings / 10)
            break;
        g_autofree char *text = where_text(site->method, site->line, site->call);
        add_evidence(finding, "%s in %s: %.1f threads.", verb, text,
                     average_threads(evidence, site->sightings));
        add_method(finding, site->method);
    }
}

bool lacks_dumps(const struct evidence *evidence, unsigned least, struct finding *finding)
{
    if (evidence->waits->dumps < least)
        not_examined(finding, evidence->waits->dumps
                                  ? "its threads were read only once; watch for longer"
                                  : "its threads could not be read");
    return evidence->waits->dumps < least;
}

bool lacks_virtual(const struct evidence *evidence, struct finding *finding)
{
    if (evidence->waits->lacks_virtual)
        not_examined(finding, "not all of its virtual threads were seen");
    return evidence->waits->lacks_virtual;
}
