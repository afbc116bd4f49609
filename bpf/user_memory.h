// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Reading a thread's memory. */
#pragma once

#include "ids.h"

/* Only a program that may sleep can read a thread other than the current one. */
struct reader {
    bool is_remote; /* a constant */
    struct task_struct *task;
};

static __always_inline long read_user(struct reader reader, void *to, __u64 size, void *from)
{
    return reader.is_remote ? bpf_copy_from_user_task(to, size, from, reader.task, 0)
                            : bpf_probe_read_user(to, size, from);
}

static __always_inline __u64 pointer_at(struct reader reader, __u64 address)
{
    __u64 word = 0;
    read_user(reader, &word, sizeof word, (void *)address);
    return word;
}
