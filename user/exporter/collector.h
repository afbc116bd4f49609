// SPDX-License-Identifier: MIT
/* One try to post a request to a Collector, judged as the OTLP specification says. For one thread.
 */
#pragma once

#include "base/clock.h"

typedef struct collector Collector;

/* A URL without a path gets the protocol's. Fails with ERROR_USAGE. */
struct collector *collector_open(const char *url, GError **error);
void collector_close(struct collector *collector);

/* The URL without a password or a query. */
const char *collector_name(const struct collector *collector);

struct verdict_of_post {
    enum {
        POST_ACCEPTED,
        POST_REFUSED,
        POST_RETRY,
    } outcome;
    int64_t rejected;  /* profiles of a request that was accepted */
    nanos retry_after; /* 0 unless the Collector named a time */
    char *message;     /* printable; NULL after a full success. Free it with g_free */
};

/* The body is gzipped. It gives up once the instant *deadline has come, which may change meanwhile.
 */
struct verdict_of_post collector_post(struct collector *collector, GBytes *body,
                                      const _Atomic nanos *deadline);
