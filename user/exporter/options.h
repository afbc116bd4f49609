// SPDX-License-Identifier: MIT
/* What `jitctl exporter` was asked to do. */
#pragma once

#include "history/history.h"
#include "observe/session.h"
#include "tune/coordinator.h"

#define DEFAULT_LISTEN "127.0.0.1:9470"

struct exporter_options {
    const char *listen;
    char *const *hosts; /* further names to answer to on loopback, or NULL */
    bool metrics_only;
    struct session_options sampling; /* but for its handlers */
    unsigned methods;                /* series for each JVM */

    /* A JVM is watched if either list has it, or both are empty. */
    GArray *pids;         /* pid_t */
    char *const *matches; /* NULL if there are none */

    struct history_options history;
    nanos period;     /* of saving and pushing */
    const char *otlp; /* a URL, or NULL */

    const struct coordinator_options *tuning; /* NULL without --tune */
    unsigned workers;
};
