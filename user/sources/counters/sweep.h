// SPDX-License-Identifier: MIT
/*
 * Which words of a target's memory have changed. A BPF task iterator reads them and passes on only
 * the changes. Where the kernel lacks that, or JITCTL_SWEEP=syscall is set, process_vm_readv reads
 * them. Neither stops or writes to the target.
 */
#pragma once

#include "sources/counters/sweep_reader.h"

enum {
    SWEEP_MAX_WORDS = 1 << 20
};

/* One target's list of words, for one thread at a time. The sweeper and the target outlive it. */
typedef struct sweep Sweep;
struct sweep *sweep_new(struct sweeper *sweeper, const struct target *target);
void sweep_free(struct sweep *sweep);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sweep, sweep_free)

/* Watches a word of 4 or 8 bytes. A word that is added twice must be removed twice. False if it is
 * not aligned to its size, is watched with another size, or the list is full. */
bool sweep_add(struct sweep *sweep, taddr address, size_t size);
void sweep_remove(struct sweep *sweep, taddr address);

struct word_change {
    taddr address;
    uint64_t value;
    bool readable; /* false, once, when its memory goes away; the value is then 0 */
};

/* The words (struct word_change, by address) that changed or were added since the last run. The
 * array is the sweep's, and lasts until the next run. NULL on failure, as with ERROR_GONE. */
const GArray *sweep_run(struct sweep *sweep, GError **error);
