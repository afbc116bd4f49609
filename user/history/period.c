// SPDX-License-Identifier: MIT
#include "history/period.h"

#include <math.h>

struct identity *identity_copy(const struct identity *identity)
{
    struct identity *copy = g_memdup2(identity, sizeof *identity);
    char **texts[] = {&copy->key,     &copy->main,      &copy->service, &copy->vm,
                      &copy->version, &copy->container, &copy->pod,     &copy->namespace};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        *texts[i] = g_strdup(*texts[i]);
    return copy;
}

void identity_free(void *identity)
{
    struct identity *jvm = identity;
    if (!jvm)
        return;
    char *texts[] = {jvm->key,     jvm->main,      jvm->service, jvm->vm,
                     jvm->version, jvm->container, jvm->pod,     jvm->namespace};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        g_free(texts[i]);
    g_free(jvm);
}

const char *gauge_name(enum gauge gauge)
{
    static const char *const names[GAUGE_COUNT] = {
        [GAUGE_CPUS] = "cpus",
        [GAUGE_HEAP_USED] = "heap_used_bytes",
        [GAUGE_HEAP_CAPACITY] = "heap_capacity_bytes",
        [GAUGE_HEAP_LIVE] = "heap_live_bytes",
        [GAUGE_METASPACE] = "metaspace_bytes",
        [GAUGE_RESIDENT] = "resident_bytes",
        [GAUGE_ALLOCATION] = "allocated_bytes_per_second",
        [GAUGE_PAUSED] = "collection_share",
        [GAUGE_THREADS + JAVA_UNKNOWN] = "threads_unknown",
        [GAUGE_THREADS + JAVA_RUNNING] = "threads_running",
        [GAUGE_THREADS + JAVA_RUNNABLE] = "threads_runnable",
        [GAUGE_THREADS + JAVA_BLOCKED] = "threads_blocked",
        [GAUGE_THREADS + JAVA_PARKED] = "threads_parked",
        [GAUGE_THREADS + JAVA_WAITING] = "threads_waiting",
        [GAUGE_THREADS + JAVA_SLEEPING] = "threads_sleeping",
        [GAUGE_THREADS + JAVA_IO] = "threads_io",
        [GAUGE_THREADS + JAVA_SAFEPOINT] = "threads_safepoint",
    };
    return names[gauge];
}

void episode_free(void *element)
{
    struct episode *episode = element;
    g_free(episode->finding);
    g_free(episode->summary);
    g_free(episode->evidence);
    g_free(episode->advice);
    g_strfreev(episode->methods);
    g_bytes_unref(episode->report);
    g_bytes_unref(episode->dump);
    identity_free(episode->jvm);
    g_free(episode);
}

struct period *period_new(struct identity *jvm, nanos from, nanos until)
{
    struct period *period = g_new(struct period, 1);
    *period = (struct period){
        .jvm = jvm,
        .reading = {from, until, {[0 ... GAUGE_COUNT - 1] = NAN}},
        .episodes = g_ptr_array_new_with_free_func(episode_free),
    };
    return period;
}

void period_free(void *element)
{
    struct period *period = element;
    identity_free(period->jvm);
    for (size_t i = 0; i < MEASURE_COUNT; i++)
        profile_free(period->profiles[i]);
    g_ptr_array_unref(period->episodes);
    g_free(period);
}
