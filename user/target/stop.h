// SPDX-License-Identifier: MIT
/* Stopping every thread of a target for a moment, and writing to it meanwhile. */
#pragma once

#include <sys/uio.h>

#include "target/target.h"

/* Proof that the target is stopped. It lasts as long as the `work` that it is passed to. */
struct stop;

struct stop_request {
    nanos max_pause;

    /* Threads (pid_t) that may be slow to stop. They are stopped before the others, so that the
     * application does not wait for them. One that makes a stop fail is added. */
    GArray *slow_threads;

    /* Runs on the thread that holds the stop, and should be done by `deadline`. */
    void (*work)(const struct stop *stop, nanos deadline, void *context);
    void *context;

    bool flushes; /* what stop_write writes must reach the instruction cache too */
};

struct stop_report {
    nanos pause;  /* the longest that any thread may have been held; 0 if none was */
    nanos needed; /* an estimate of the least max_pause with which all threads would stop */
    unsigned threads;
};

/* Fails, without touching it, if the target is stopped, frozen or being debugged. */
bool stop_possible(const struct target *target, GError **error);

/* Fails if jitctl may not write to the target in the way that `flushes` takes. */
bool stop_can_flush(const struct target *target, GError **error);

/* Stops all threads, runs the work and lets them go. If they do not all stop in time, lets them go
 * without running it and fails with ERROR_BUSY. Never two at once for one target. */
bool stop_run(const struct target *target, const struct stop_request *request,
              struct stop_report *report, GError **error);

/* Copies each local[i] to remote[i], in order. After a failure, some first ones are written. */
bool stop_write(const struct stop *stop, const struct iovec *local, const struct iovec *remote,
                size_t count);
