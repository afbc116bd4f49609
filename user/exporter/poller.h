// SPDX-License-Identifier: MIT
/* One JVM, read by a thread of its own, so that a JVM which hangs holds up no other. */
#pragma once

#include <pthread.h>

#include "diagnose/diagnosis.h"
#include "exporter/code_stats.h"
#include "exporter/cpu_split.h"
#include "exporter/options.h"
#include "exporter/recorder.h"

/* What all pollers share. */
struct poller_commons {
    const struct exporter_options *options;
    struct session *session;
    struct recorder *recorder;
    struct sweeper *sweeper; /* with the next: NULL without --tune */
    struct dispatcher *dispatcher;

    /* Guards what follows, and every poller. It is never held while a JVM's memory is read. */
    pthread_mutex_t lock;
    GTree *pollers;   /* pid -> struct poller */
    unsigned reading; /* pollers that have a target */
    bool unrestored;  /* a JVM was left with edits that should have gone */
};

struct poller {
    pid_t pid;
    struct poller_commons *commons;

    struct jvm *jvm;             /* NULL unless it is known to be a selected JVM that still runs */
    const struct target *target; /* NULL unless it is being read; what follows is then void */
    struct health health;
    struct memory_use memory;
    struct diagnosis *diagnosis; /* NULL at first */
    bool knows_sites, tuned;
    struct code_stats stats;
    struct thread_counts threads;
    struct tuning_totals tuning;
    struct cpu_split cpu;
    GHashTable *methods; /* observe/method_times.h */
    /* What its thread has yet to see. */
    GArray *inbox;    /* struct observation, without stacks */
    GArray *holdings; /* struct holding */
};

/* These need the lock. */

/* Adds a poller to the commons, from which it goes with its process or on an interrupt. False if no
 * thread can be started. */
bool poller_start(struct poller_commons *commons, pid_t pid);

bool poller_is_up(const struct poller *poller);

/* What a profile store should call the JVM: its main class or jar. Free it with g_free. */
char *poller_service_name(const struct poller *poller);
