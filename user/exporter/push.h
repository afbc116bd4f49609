// SPDX-License-Identifier: MIT
/* Sends profiles to an OpenTelemetry Collector, over OTLP/HTTP, from a thread of its own. Nothing
 * here waits for the Collector but push_close. Thread-safe. */
#pragma once

#include "history/period.h"

/* Call it before any thread has been started. Fails with ERROR_USAGE for a wrong URL. */
struct push *push_open(const char *url, GError **error);
bool push_start(struct push *push);

/* Gives what still waits two seconds to be sent, and frees it. */
void push_close(struct push *push);

/* Queues the profiles of these periods (struct period *). */
void push_periods(struct push *push, const GPtrArray *periods);

enum push_result {
    PUSH_SENT,
    PUSH_REJECTED, /* by the Collector, for good */
    PUSH_DROPPED,  /* out of tries, or of room to wait in */
    PUSH_RESULTS
};

struct push_state {
    bool failing;
    char trouble[512]; /* "" after a full success */
    uint64_t profiles[PUSH_RESULTS];
    uint64_t retries;
};

struct push_state push_state(struct push *push);
