// SPDX-License-Identifier: MIT
/*
 * Adds up what one JVM does, a period at a time. Only the methods that are sampled are ever looked
 * at, so the cost does not grow with the JVM's size. For one thread.
 */
#pragma once

#include "observe/optimiser.h"
#include "patch/patched.h"
#include "sources/counters/rates.h"
#include "top/threads.h"

/* Callers may read the first. */
struct activity {
    struct runtime *runtime;
    struct sweeper *sweeper;
    struct health_reader *health;
    struct memory_watch heap;
    struct patched *patched;
    struct optimiser_history optimiser;
    struct thread_activity *threads; /* NULL unless they are shown */

    /* Of this period: */
    nanos start, start_cpu_time;
    int64_t start_compilations;
    struct totals samples;
    GHashTable *entries;  /* a set of struct entry */
    struct rates *rates;  /* NULL while no method is followed */
    GHashTable *followed; /* a set of taddr */
};

/* Takes over the runtime. The sweeper outlives it. */
struct activity *activity_new(struct runtime *runtime, struct sweeper *sweeper);
void activity_free(void *pointer);

/* Its handlers, for a session. */
void activity_add_sample(const struct observation *observation, void *context);
void activity_add_loss(const struct loss *loss, void *activity);

/* Follows the counts of the methods sampled so far. Without a call every RATES_PERIOD, their rates
 * stay unknown. */
void activity_follow(struct activity *activity);

void activity_show_threads(struct activity *activity, bool shown);

/* Describes the period that has ended, and starts the next. */
void activity_report(struct activity *activity, struct top_jvm *jvm);
