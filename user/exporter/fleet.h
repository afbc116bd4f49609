// SPDX-License-Identifier: MIT
/* The host's JVMs as they come and go, and their samples. Thread-safe. */
#pragma once

#include "exporter/poller.h"
#include "exporter/recent.h"

enum {
    MAX_JVMS = 1024
};

struct fleet {
    struct poller_commons commons;
    struct recent *recent; /* NULL with --metrics-only */
    measure_set measures;  /* that are sampled */
    _Atomic nanos scanned;

    pthread_t threads[2];
    size_t thread_count;
};

/* Its threads run until the exporter is interrupted. */
struct fleet *fleet_start(const struct exporter_options *options, GError **error);

/* Call it after an interrupt, once nothing else uses the fleet. It waits for the JVMs that were
 * tuned to be restored, and fails rather than wait for ever for one that hangs. */
bool fleet_stop(struct fleet *fleet, GError **error);

/* The pollers (struct poller *) that have a JVM, by pid: all for 0, or the one with that pid. Hold
 * the lock for as long as they are used. */
GPtrArray *fleet_pollers(const struct fleet *fleet, pid_t pid);

/* Maps the pid of each JVM to its service name. */
GHashTable *fleet_services(struct fleet *fleet);

/* NULL, or a clause that says which of its threads has hung. */
const char *fleet_trouble(struct fleet *fleet);
