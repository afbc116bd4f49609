// SPDX-License-Identifier: MIT
/* What the kernel's scheduler knows of one thread. */
#pragma once

#include "target/target.h"

struct sched {
    nanos cpu;
    /* Time spent ready to run but without a CPU. It grows only when the thread gets one, so it
     * stands still for a thread that never does. */
    nanos wait;
    int64_t turns;     /* on a CPU; 0 if they are not counted */
    bool wait_known;   /* the kernel keeps it. If so, 0 means that the thread never waited */
    bool runnable;     /* running, or waiting for a CPU */
    bool stopped;      /* by a signal or a debugger */
    bool traced;       /* stopped by a debugger */
    bool low_priority; /* SCHED_IDLE, or a nice value of 10 or more */
};

/* False if the thread is gone. */
bool sched_read(const struct target *target, pid_t tid, struct sched *sched);

/* The same, given an earlier reading. It is quicker for a sleeping thread that has had no turn
 * since, but then does not notice that it wants one. */
bool sched_update(const struct target *target, pid_t tid, struct sched *sched);

/* How long the CPUs that the target may run on have been idle, in sum; -1 if that is unknown. */
nanos sched_idle_time(const struct target *target);

/* How many of the host's CPUs other threads than the caller want at this instant. */
long sched_busy_cpus(void);

/* The id to give to sched_read for one in the target's pid namespace; 0 if there is no such thread.
 * It may have to read a file of every thread, so keep the result. */
pid_t sched_outer_tid(const struct target *target, pid_t inner_tid);
