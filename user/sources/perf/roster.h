// SPDX-License-Identifier: MIT
/*
 * The processes that are sampled and their threads, kept current by the kernel's records.
 *
 * A descendant whose birth the kernel could not report, for want of room, is found only while its
 * parent lives.
 */
#pragma once

#include "sources/cpu/feed.h"
#include "sources/perf/buffers.h"

/* What a BPF program would read from the kernel's own record of the thread. */
struct listed_thread {
    pid_t pid;
    pid_t inner_tid; /* 0 if it ended before it was looked up */
    char name[16];
    taddr stack_end; /* a little past it; 0 if unknown */
};

struct roster;

/* With `follow`, the descendants of its processes join it. */
struct roster *roster_new(bool follow);
void roster_free(struct roster *roster);

void roster_add(struct roster *roster, pid_t pid, bool from_exec);
void roster_remove(struct roster *roster, pid_t pid);
bool roster_has(const struct roster *roster, pid_t pid);
struct fork_counts roster_forks(const struct roster *roster);

/* Takes each record that is no sample. */
void roster_note(struct roster *roster, const struct record *record);

/* The thread of a sample. False if it is not to be sampled, or another of its clocks counts. */
bool roster_find(struct roster *roster, const struct record *sample, struct listed_thread *found);

/* Call it when clocks have been closed. */
void roster_forget_threads(struct roster *roster);
