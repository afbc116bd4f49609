// SPDX-License-Identifier: MIT
/* The threads of one target that samples have met, with their full names. For one thread. */
#pragma once

#include "runtime/frames.h"
#include "unwind/raw_sample.h"

struct known_thread {
    char *name;
    int64_t java_id;
    enum thread_kind kind;
    char kernel_name[16];
    nanos checked, next_check, seen;
    const struct thread_description *news; /* NULL unless the latest look-up asked the VM */
};

struct threads;

struct threads *threads_new(nanos longest_recheck);
void threads_free(struct threads *threads);

/* From now on it asks the VM. */
void threads_use_walker(struct threads *threads, const struct frame_ops *ops,
                        struct walker *walker);

/* As unwinder_threads. */
GArray *threads_describe(struct threads *threads);

/* It holds until the next call. */
const struct known_thread *threads_find(struct threads *threads, const struct raw_sample *raw,
                                        const struct cursor *leaf, struct stack_copy *stack);
