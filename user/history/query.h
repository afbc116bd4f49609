// SPDX-License-Identifier: MIT
/* Reading the history. Times are since the epoch. Each call fails if the store cannot be read. */
#pragma once

#include "history/history.h"

/* What overlaps this stretch of time counts whole. */
struct history_range {
    nanos from, until;
    pid_t pid;       /* 0 for all */
    const char *key; /* of one JVM; NULL for all */
};

enum {
    MAX_LISTED = 10000
};

/* struct identity *, the last seen first; at most `limit`. */
GPtrArray *history_jvms(struct history *history, const struct history_range *range, unsigned limit,
                        GError **error);

/* struct episode *, the newest MAX_LISTED, in the order of their starts. */
GPtrArray *history_episodes(struct history *history, const struct history_range *range,
                            GError **error);

/* The page or the thread dump that was saved with an episode. Fails with ERROR_GONE if none was. */
GBytes *history_incident(struct history *history, int64_t episode, bool dump, GError **error);

/* struct reading, by time: one for each `step` that has any. Each gauge is its mean over what was
 * seen of that step, and the sum over the JVMs. */
GArray *history_readings(struct history *history, const struct history_range *range, nanos step,
                         GError **error);

struct profile_request {
    enum measure measure;
    bool roots;           /* each JVM's stacks have its name as their thread's */
    GHashTable *services; /* gets each pid's service name */
    bool may_thin;        /* to the stacks that a page can show at once */
    unsigned stride;      /* is set: one sample in so many was taken */
};

/* A profile that spans the periods which it holds. Samples that are damaged count as lost. Fails
 * with ERROR_USAGE if it would take too much memory. */
struct profile *history_profile(struct history *history, const struct history_range *range,
                                struct profile_request *request, GError **error);

/* "Shop, pid 4242". Free it with g_free. */
char *history_root(const char *service, pid_t pid);
