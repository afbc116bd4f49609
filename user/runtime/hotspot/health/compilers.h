// SPDX-License-Identifier: MIT
/* The compilers' threads and queues. */
#pragma once

#include "runtime/health.h"
#include "runtime/hotspot/vm/threads.h"

/* The threads found by the last search. Start with `vm` and `layout` set and the rest zero. */
struct compilers {
    const struct hotspot *vm;
    const struct thread_layout *layout;
    nanos next_search;
    size_t count;
    struct known_compiler {
        struct java_thread thread;
        pid_t tid;
        bool optimiser;
        taddr queue; /* 0 if it is not where expected */
    } threads[2 * MAX_COMPILER_THREADS];
};

/* Fills in health->baseline and health->optimiser, as of health->time. */
void compilers_read(struct compilers *compilers, struct memory *memory, struct health *health);
