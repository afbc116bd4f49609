// SPDX-License-Identifier: MIT
/* Where a JVM's threads wait, summed over the thread dumps of a window. For one thread. */
#pragma once

#include "observe/dump.h"
#include "observe/holdings.h"
#include "observe/wait_reason.h"

/* The threads that wait at one line for one reason. Any name may be NULL. */
struct wait_site {
    enum wait_reason reason;
    enum pin pin;
    bool at_work, on_event_loop, is_virtual;
    const char *thread; /* only of a deadlock */
    const char *method; /* see application_frame */
    unsigned line;
    const char *call; /* what that method has called */
    const char *lock; /* its class, or the class that is being initialised */

    /* What the lock's owner was doing in most of the sightings. */
    struct wait_owner {
        const char *name, *method, *call;
        unsigned line;
        enum java_state state;
        bool ended;
        unsigned sightings;
    } owner;

    unsigned sightings; /* one for each thread in each dump */
    /* Of those whose thread also waited in the dump before: */
    unsigned repeats;
    unsigned owner_still; /* the same owner had not run since */
    uint64_t wakeups;
    nanos span;
};

struct waits {
    unsigned dumps;
    unsigned threads; /* in the last */
    GArray *sites;    /* struct wait_site, the most crowded first */
    /* Sightings of carriers, and of virtual threads that wait for one. */
    unsigned carriers, queued;
    unsigned behind_deadlock; /* in the last dump: threads that wait for a deadlocked one */
    bool lacks_virtual;       /* it has virtual threads, and not all of them were seen */
    /* Of the last dump: one for each thread of each cycle, whose owner is the next. */
    GArray *deadlocked;
    nanos time;
    GStringChunk *strings;
};

struct waits *waits_new(void);
void waits_free(void *pointer);

/* Of one dump. */
struct thread_counts {
    bool known;
    bool lacks_virtual;                  /* as in struct waits */
    unsigned by_state[JAVA_STATE_COUNT]; /* platform threads */
    unsigned deadlocked;
};

/* Start with all zeros. Callers may read the first two. */
struct wait_log {
    struct dump *dump; /* the last, or NULL */
    struct thread_counts counts;
    struct dumper *dumper;
    GQueue rounds;        /* struct waits of one dump each, the oldest first */
    GHashTable *waiters;  /* of the last dump, by Java id */
    GHashTable *holdings; /* NULL at first */
};

void wait_log_clear(struct wait_log *log);
void wait_log_add_holding(struct wait_log *log, const struct holding *holding);

/* Takes a dump, if the JVM's threads can be read, and forgets those that have left the window. */
void wait_log_dump(struct wait_log *log, const struct runtime *runtime, unsigned most_unmounted,
                   nanos window);

struct waits *wait_log_sum(const struct wait_log *log);
