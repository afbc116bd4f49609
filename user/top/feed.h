// SPDX-License-Identifier: MIT
/* The JVMs that `top` watches: one that it is given, or all there are. For one thread. */
#pragma once

#include "observe/session.h"
#include "sources/counters/sweep.h"
#include "top/snapshot.h"

typedef struct feed Feed;

/* Takes over `only`, even on failure. If that is NULL, it finds the JVMs as they come and go. The
 * session and the sweeper outlive it. */
struct feed *feed_open(struct session *session, struct sweeper *sweeper, struct runtime *only,
                       GError **error);
void feed_close(struct feed *feed);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Feed, feed_close)

/* Chooses the JVM whose call rates are measured, and the method whose counters are; 0 for none. */
void feed_focus(struct feed *feed, pid_t pid, taddr method);

/* Whether the snapshots have the threads of that JVM. */
void feed_show_threads(struct feed *feed, bool shown);

/* Watches until the instant `until`, or until a signal comes, or `fd` (unless -1) is readable. */
void feed_wait(struct feed *feed, nanos until, int fd);

/* Whether the one JVM that it was given has exited. */
bool feed_ended(const struct feed *feed);

/* The time since the last snapshot. A JVM that has exited is in one more, and then forgotten. */
struct top_snapshot *feed_snapshot(struct feed *feed);

/* The text that `counters` gives for the chosen method, or NULL if its JVM has exited. Free it with
 * free. */
char *feed_method_text(struct feed *feed);
