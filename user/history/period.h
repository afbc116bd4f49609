// SPDX-License-Identifier: MIT
/* What is saved of one JVM at a time. Times are since the epoch. */
#pragma once

#include "profile/profile.h"

/* Each string but `key` may be NULL. */
typedef struct identity {
    char *key; /* no other process has had it on this host */
    pid_t pid;
    char *main, *service, *vm, *version, *container, *pod, *namespace;

    /* Only from a query. */
    nanos first, last;
    bool running;
} Identity;

struct identity *identity_copy(const struct identity *identity);
void identity_free(void *identity);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Identity, identity_free)

/* Each is a level or a rate, so that those of several periods can be averaged. */
enum gauge {
    GAUGE_CPUS,
    GAUGE_HEAP_USED,
    GAUGE_HEAP_CAPACITY,
    GAUGE_HEAP_LIVE,
    GAUGE_METASPACE,
    GAUGE_RESIDENT,
    GAUGE_ALLOCATION,
    GAUGE_PAUSED,
    GAUGE_THREADS, /* and one for each further enum java_state */
    GAUGE_COUNT = GAUGE_THREADS + JAVA_STATE_COUNT
};

/* Its column, and its key in JSON. */
const char *gauge_name(enum gauge gauge);

struct reading {
    nanos from, until;
    double gauges[GAUGE_COUNT]; /* NaN where unknown */
};

/* A stretch of time in which a finding was made again and again. Its words are those of its worst
 * moment: by severity, then by the methods that it names, then by cost. */
typedef struct episode {
    char *finding;
    int severity; /* enum severity */
    double cost;
    nanos from, until;
    char *summary, *evidence, *advice;
    GStrv methods;
    GBytes *report, *dump; /* a page and a thread dump, or NULL; gzipped. Not from a query */

    /* Only from a query. */
    int64_t id;
    bool has_report, has_dump;
    struct identity *jvm;
} Episode;

void episode_free(void *element);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Episode, episode_free)

typedef struct period {
    struct identity *jvm;
    struct reading reading;                  /* of no length if there are only episodes */
    struct profile *profiles[MEASURE_COUNT]; /* each may be NULL */
    GPtrArray *episodes;
} Period;

/* Takes `jvm`. The gauges start as unknown. */
struct period *period_new(struct identity *jvm, nanos from, nanos until);
void period_free(void *element);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Period, period_free)
