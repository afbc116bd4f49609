// SPDX-License-Identifier: MIT
/*
 * One profiler for any number of JVMs, and the loop that every command which watches them runs.
 * Thread-safe. Handlers run one at a time, on the thread that drains, and may not call it.
 *
 *     session = session_open(&options, error);
 *     session_add(session, runtime, NULL, error);
 *     while (session_run(session, period, end)) ...
 */
#pragma once

#include "sources/profiler.h"

struct session_options {
    struct profiler_options profiler;
    /* The interval's rate is the most that any of these takes. */
    enum {
        RATE_FIXED,
        RATE_THRIFTY, /* it falls while samples are costly */
        RATE_ASKED,   /* the sum of what session_ask_rate was given */
    } rate;
    measure_set optional;              /* of its measures: an older kernel may lack them */
    struct profiler_handlers handlers; /* for the samples of all; each may be NULL */
};

typedef struct session Session;

struct session *session_open(const struct session_options *asked, GError **error);
void session_close(struct session *session);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Session, session_close)

/* Borrows the runtime. `own` gets this JVM's samples too, and may be NULL. */
bool session_add(struct session *session, const struct runtime *runtime,
                 const struct profiler_handlers *own, GError **error);

/* Hands over the JVM's last samples first. */
void session_remove(struct session *session, pid_t pid);

/* As profiler_demand. */
bool session_demand(struct session *session, pid_t pid, nanos until, GError **error);

/* Hands over the samples that wait. False if another thread keeps the profiler for a second. */
bool session_drain(struct session *session);

/* The same, as profiler_flush. */
bool session_flush(struct session *session);

/* Drains until the instant. False if a signal comes first, or `fd` (unless -1) is readable. */
bool session_wait(struct session *session, nanos until, int fd);

/* One turn of the loop: drains for `period`, or without a session only sleeps. False if it was the
 * last: the instant `end` has come, or an interrupt, or all that is sampled has exited. */
bool session_run(struct session *session, nanos period, nanos end);

/* The rest never wait for the profiler. */

/* Replaces the samples a second that one caller wants. *asked remembers them, and starts at 0. */
void session_ask_rate(struct session *session, int *asked, int rate);

/* When a drain last ended. */
nanos session_drained(const struct session *session);

/* Those that are sampled. If the optional ones are not, *why says why; else it is NULL. */
measure_set session_measures(const struct session *session, const char **why);

struct profiler *session_profiler(const struct session *session);
