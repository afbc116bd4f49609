// SPDX-License-Identifier: MIT
/* The two ways to read a sweep's words. */
#pragma once

#include "target/target.h"

/* The loaded program, for all targets to share. Thread-safe. Opening it cannot fail. */
typedef struct sweeper Sweeper;
struct sweeper *sweeper_open(void);
void sweeper_close(struct sweeper *sweeper);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sweeper, sweeper_close)

/* NULL if it uses BPF, or else why it does not. */
const char *sweeper_why_no_bpf(const struct sweeper *sweeper);

/* How many runs process_vm_readv has served, wholly or in part. */
uint64_t sweeper_fallbacks(const struct sweeper *sweeper);

struct changed_word;

struct sweep_job {
    const struct target *target;
    const struct span *spans;
    uint32_t span_count;
    const struct swept_word *words;
    int *iterator; /* the target's, kept between jobs for the caller to close; -1 at first */

    /* Must note the change in `words` before it returns. */
    void (*changed)(const struct changed_word *change, void *context);
    void *context;
};

/* Calls job->changed for each word that differs from its entry, in the order of the list. */
void sweeper_read(struct sweeper *sweeper, const struct sweep_job *job);
