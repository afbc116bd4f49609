// SPDX-License-Identifier: MIT
/* The threads that ask for collections or hold them up, as thread dumps show them. */
#pragma once

#include "observe/dumped.h"

enum gc_role {
    GC_CALLER,        /* of System.gc() */
    GC_DIRECT_WAITER, /* for direct memory, which only a collection frees */
    GC_IN_NATIVE,     /* it runs a native method, which may have an array pinned */
};

struct gc_party {
    enum gc_role role;
    char *thread, *method; /* see application_frame */
    unsigned line;
    char *call; /* the native method, or else what calls System.gc(); NULL if it is `method` */
    nanos time;
    double share; /* in a sum: of the dumps */
};

/* Start with all zeros. */
struct gc_log {
    GArray *parties, *times;
};

void gc_log_clear(struct gc_log *log);

/* Forgets the dumps that have left the window. */
void gc_log_add(struct gc_log *log, const struct dump *dump, nanos window);

/* An empty array of struct gc_party, which owns their strings. */
GArray *gc_parties_new(void);

/* Appends one party for each role and place, the most often seen first. */
void gc_log_sum(const struct gc_log *log, GArray *sum);
