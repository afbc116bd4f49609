// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Some sandboxes' kernels run no program while a task of their own has the CPU, so a switch from
 * one to a target's thread is not seen. The thread is then found running in the midst of a wait.
 */
#pragma once

#include "kernel.h"

static __always_inline __u64 cpu_time_of(const struct task_struct *task)
{
    return task->se.sum_exec_runtime;
}

/* When such a thread got its CPU, which was not before `earliest`. It had used `used` by then. */
static __always_inline __u64 unseen_switch(const struct task_struct *task, __u64 used,
                                           __u64 earliest, __u64 now)
{
    __u64 ran = cpu_time_of(task) - used;
    return earliest + ran < now ? now - ran : earliest;
}
