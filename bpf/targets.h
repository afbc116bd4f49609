// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* The processes that are sampled. */
#pragma once

#include "kernel.h"
#include "sample.h"

/* Kept with the process's first thread, so no pid namespace or reused pid can confuse it. */
struct {
    __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __type(key, int);
    __type(value, struct sampled_target);
} targets SEC(".maps");

/* NULL if the thread is not to be sampled. */
static __always_inline const struct sampled_target *target_of(struct task_struct *task)
{
    struct task_struct *leader = task->group_leader;
    const struct sampled_target *target = bpf_task_storage_get(&targets, leader, 0, 0);
    return target && !(target->from_exec && leader->flags & PF_FORKNOEXEC) ? target : NULL;
}
