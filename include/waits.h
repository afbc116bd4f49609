// SPDX-License-Identifier: MIT
/* What bpf/waits.bpf.c shares with its loader. */
#pragma once

#include <linux/types.h>

enum {
    WAITS_MAX_THREADS = 1 << 15
};

/* Of each thread of a target. */
struct thread_wait {
    __u64 since, woken; /* as in struct wait_details; `since` is 0 while it has a CPU */
    __u64 lead;         /* it copies its own stack if it leaves its CPU this close to a tick */
    __u64 tick;         /* the one for which it has made `copies` */
    __u64 used;         /* its CPU time as of `since` */
    __u32 copies;
    __u32 pid, tid, inner_tid;
    __u32 process; /* as the kernel itself numbers it */
    __u8 copied;   /* in this wait */
    __u8 reported; /* as SAMPLE_LEFT, since jitctl last looked at it */
};

enum look_kind {
    LOOK_WAIT,  /* copy its stack if it is off the CPUs, and that has not been done */
    LOOK_AGAIN, /* even if it has */
    LOOK_NOW,   /* as SAMPLE_ASKED */
};

struct look {
    __u32 kind;

    /* The answer to LOOK_NOW. */
    __u32 copied;
    __u32 running, cpu, key, pid;
};
