// SPDX-License-Identifier: MIT
/* The kernel's view of a target's threads, by the ids that the VM knows them by. */
#pragma once

#include "target/sched.h"

struct task {
    pid_t tid, inner_tid;
    struct sched sched;
    nanos recent_cpu; /* since the previous reading */
    bool has_rested;  /* it is known to have had no CPU since then */
};

/* A table of struct task by inner id (GINT_TO_POINTER). `previous` may be NULL. */
GHashTable *tasks_read(const struct target *target, GHashTable *previous);

/* Where a thread that is off its CPU entered the kernel. False if it is running. */
bool task_position(const struct target *target, pid_t tid, taddr *sp, taddr *pc);

/* How often a thread has left its CPU; -1 if it has one or wants one, or is gone. So two equal
 * counts show that it did not run in between. */
int64_t task_sleeps(const struct target *target, pid_t tid);

/* Whether a thread sleeps, or was stopped, in a system call. */
bool task_is_in_call(const struct target *target, pid_t tid);
