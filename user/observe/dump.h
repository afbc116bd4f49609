// SPDX-License-Identifier: MIT
/*
 * Thread dumps that stop nothing and need no BPF. The threads are read one after another, so a dump
 * is not of one instant; but each thread's state and stack are, and so is each deadlock.
 *
 * A thread that is running Java code has left no note of its stack. See observe/dump_running.h.
 */
#pragma once

#include "observe/dumped.h"

struct dump_options {
    bool no_stacks;    /* far cheaper; but no join is then known, nor why a carrier is pinned */
    bool no_unmounted; /* leaves out the virtual threads that have no carrier and own no lock */
    unsigned most_unmounted; /* or 0 for all */
    /* The dumper's last dump, or NULL. A thread that has not run since may keep its old name. */
    const struct dump *last;
};

typedef struct dumper Dumper;

/* Borrows the runtime. The first dump's window starts now. For one thread at a time. */
struct dumper *dumper_open(const struct runtime *runtime, GError **error);
void dumper_close(struct dumper *dumper);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Dumper, dumper_close)

/* Its window starts at the previous dump. It may outlive the dumper, but not the runtime. Takes
 * some 50 us a thread, and sleeps for some milliseconds if it has a deadlock to confirm. Fails with
 * ERROR_GONE. */
struct dump *dumper_take(struct dumper *dumper, const struct dump_options *options, GError **error);
