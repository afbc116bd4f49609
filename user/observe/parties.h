// SPDX-License-Identifier: MIT
/* The threads that ask for pauses or hold them up, as thread dumps show them. */
#pragma once

#include "observe/dumped.h"

enum party_role {
    PARTY_COLLECTS,      /* by calling System.gc() */
    PARTY_AWAITS_DIRECT, /* for direct memory, which only a collection frees */
    PARTY_DUMPS,         /* it asks for other threads' stacks, or for a search for deadlocks */
    PARTY_IN_NATIVE,     /* it runs a native method, which may have an array pinned */
};

struct party {
    enum party_role role;
    char *thread, *method; /* see application_frame */
    unsigned line;
    char *call; /* the native method, or else what calls System.gc(); NULL if it is `method` */
    nanos time;
    double share; /* in a sum: of the dumps */
};

/* Start with all zeros. */
struct party_log {
    GArray *parties, *times;
};

void party_log_clear(struct party_log *log);

/* Forgets the dumps that have left the window. */
void party_log_add(struct party_log *log, const struct dump *dump, nanos window);

/* An empty array of struct party, which owns their strings. */
GArray *parties_new(void);

/* Appends one party for each role and place, the most often seen first. */
void party_log_sum(const struct party_log *log, GArray *sum);
