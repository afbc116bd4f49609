// SPDX-License-Identifier: MIT
/*
 * How long a target's busy threads wait for a CPU. Reading every thread would cost too much where
 * there are thousands, so it follows a bounded number and drops each one that goes to sleep.
 */
#pragma once

#include "target/sched.h"

struct runqueue_times {
    nanos cpu, wait;
    int64_t turns; /* on a CPU, each of which ends a wait */
};

enum {
    MAX_FOLLOWED = 64
};

/* Start with only the target. */
struct runqueue {
    const struct target *target;
    size_t count;
    struct followed {
        pid_t tid;
        bool read;
        struct sched sched;
    } threads[MAX_FOLLOWED];
    guint next_searched;
};

/* Says that a thread was seen running. */
void runqueue_follow(struct runqueue *runqueue, pid_t tid);

/* The times since the last call. Threads that were given a low priority are meant to wait, and are
 * left out. With `search`, it also looks for busy threads by itself, a few at each call. */
struct runqueue_times runqueue_poll(struct runqueue *runqueue, bool search);
