/*
 * Adds up what one JVM does, a period at a time. Only the methods that are sampled are ever looked
 * at, so the cost does not grow with the JVM's size. For one thread.
 */
#pragma once

#include "sources/counters/sweep.h"
#include "top/snapshot.h"
#include "unwind/observation.h"

struct activity;

/* The runtime and the sweeper outlive it. */
struct activity *activity_new(const struct runtime *runtime, struct sweeper *sweeper);
void activity_free(struct activity *activity);

void activity_add_sample(struct activity *activity, const struct observation *observation);
void activity_add_loss(struct activity *activity, const struct loss *loss);

/* Follows the counts of the methods sampled so far. Without a call every RATES_PERIOD, their rates
 * stay unknown. */
void activity_follow(struct activity *activity);

/* Describes the period that has ended, and starts the next. */
void activity_report(struct activity *activity, struct top_jvm *jvm);
