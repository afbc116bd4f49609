// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* A thread has an id in its own pid namespace, and another in each one around that. */
#pragma once

#include "kernel.h"

/* The inode of jitctl's. */
const volatile __u32 own_pid_namespace;

struct thread_ids {
    __u32 visible; /* 0 if jitctl cannot see the thread */
    __u32 inner;
};

/* Global, so that the verifier checks its loop once. `address` is that of a struct pid. */
__noinline int read_ids(__u64 address, struct thread_ids *ids)
{
    if (!ids)
        return 0;
    __u32 innermost = BPF_CORE_READ((struct pid *)address, level);
    void *numbers = (void *)address + bpf_core_field_offset(struct pid, numbers);
    __u64 size = bpf_core_type_size(struct upid);

    ids->inner = BPF_CORE_READ((struct upid *)(numbers + innermost * size), nr);
    for (__u32 level = 1; !ids->visible && level <= innermost && level <= MAX_PID_NS_LEVEL;
         level++) {
        struct upid *id = numbers + level * size;
        if (BPF_CORE_READ(id, ns, ns.inum) == own_pid_namespace)
            ids->visible = BPF_CORE_READ(id, nr);
    }
    return 0;
}

static __always_inline struct thread_ids thread_ids(struct task_struct *task)
{
    __u32 outermost = task->pid;
    struct thread_ids ids = {own_pid_namespace == INITIAL_PID_NAMESPACE ? outermost : 0, outermost};
    if (task->thread_pid->level > 0)
        read_ids((__u64)BPF_CORE_READ(task, thread_pid), &ids);
    return ids;
}
