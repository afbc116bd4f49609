// SPDX-License-Identifier: MIT
/* One JVM's threads, a period at a time: a dump at its end, and the samples during it. */
#pragma once

#include "top/snapshot.h"
#include "unwind/observation.h"

struct thread_activity;

/* Borrows the runtime. If its threads cannot be dumped, only those that are sampled show. */
struct thread_activity *thread_activity_new(const struct runtime *runtime);
void thread_activity_free(struct thread_activity *activity);

/* `method` is what to call the sample's code. */
void thread_activity_add(struct thread_activity *activity, const struct sample *sample,
                         const char *method);

/* The period's threads (struct top_thread), the busiest first. It starts the next. */
GArray *thread_activity_report(struct thread_activity *activity);
