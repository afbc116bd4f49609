// SPDX-License-Identifier: MIT
/*
 * Whether a JVM's optimiser has room for more work, judged from successive snapshots alone.
 *
 * A verdict that rests on rates needs a second or more of evidence, and it takes more to leave one
 * than to stay in it, so it does not flap.
 */
#pragma once

#include "runtime/health.h"

enum optimiser_state {
    OPTIMISER_HAS_ROOM,
    OPTIMISER_CAPPED,   /* a flag keeps the VM from using it */
    OPTIMISER_NO_SPACE, /* the code cache is full, or compilation is switched off */
    OPTIMISER_STARVED,  /* it gets almost no CPU time */
    OPTIMISER_STUCK,    /* each of its threads has been on one method for too long */
    OPTIMISER_BACKLOG,  /* its queue stays long */
};

struct optimiser_verdict {
    enum optimiser_state state;
    bool settled;     /* false while "has room" only means that it is too early to tell */
    char reason[128]; /* a clause: "the optimiser is starved of CPU" */
};

/* What the judge remembers. Start with all zeros. Callers may read the first three. */
struct optimiser_history {
    struct optimiser_verdict verdict;
    /* How long each thread of the last snapshot has run or slept in its present task. */
    nanos task_times[MAX_COMPILER_THREADS];
    struct health last;

    struct optimiser_period {
        nanos length, cpu, wait;
        nanos wanting; /* the part in which it had work and was ready to run */
    } period;
    nanos last_full, queue_long_since, queue_short_since;
    bool starved, backlog;
};

/* Takes the next snapshot into account and returns &history->verdict. Call it every 0.1 to 2 s. */
const struct optimiser_verdict *optimiser_judge(struct optimiser_history *history,
                                                const struct health *health);

/* The same with a snapshot that it reads now. False if the JVM has exited. */
static inline bool optimiser_poll(struct optimiser_history *history, struct health_reader *reader)
{
    struct health health;
    return health_read(reader, &health) && optimiser_judge(history, &health);
}
