// SPDX-License-Identifier: MIT
/* What the kernel and user space share about a JVM whose allocations are sampled. */
#pragma once

#include <linux/types.h>

enum {
    ALLOC_MAX_JVMS = 1024,
    ALLOC_WATCHPOINT_COST = 6, /* in hits of a uprobe */
    ALLOC_UNIT_SCALE = 256,
    ALLOC_SIZE_CLASSES = 36, /* class n has the sizes from 2^n to just below twice that */
};

/* How to read a call of the VM's slow path: an object does not fit in its thread's buffer. */
struct alloc_layout {
    /* The first argument points to a thread, a class and a size in words, from this offset on. If
     * it is 0, the arguments themselves are the class, the thread and the size. */
    __u32 request;
    /* Offsets in a thread. */
    __u32 start, top, end; /* of its buffer, which is used as far as `top` */
    __u32 desired;         /* of the words that it asks for in a new one */
    __u32 waste;           /* of the most words that it leaves unused when it takes a new buffer */
    __u32 allocated;       /* the bytes that it has allocated, without those in that buffer */
    __u32 stack_end, stack_size;

    /* Where generated code takes memory without that call: the word that it writes, or 0. */
    __u64 eden_top;
    __u64 code_start, code_end;
    __u32 class_layout; /* the offset of a class's layout helper */
};

struct alloc_jvm {
    /* Set by user space. */
    struct alloc_layout layout;
    __u64 since;    /* the start of this recording, or of the watchpoint's part in it */
    __u64 deadline; /* after which a watchpoint switches itself off, as jitctl must be stopped */
    __u64 window;   /* goes up each time the probe is put back */
    __u64 is_open;  /* else the probe is on its way in or out, and a hit does not count */
    __u64 scale;    /* of the bytes that are seen, which also stand for the unseen */
    __u64 interval; /* scaled bytes between samples */
    __u64 wanted_class; /* the next object of this class and size is to be sampled; or 0 */
    __u32 wanted_size_class;
    __u32 survey_period; /* one full buffer in so many is picked to be read */

    /* Between user space's threads. */
    __u32 misses;   /* the VM counts many bytes that the probe has not seen */
    __u32 sees_all; /* while the probe is in */

    /* Totals. */
    __u64 hits; /* a watchpoint's count several times */
    __u64 refills, expiries;
    __u64 seen, unseen; /* bytes that were put down to a call, and those that could not be */
    __u64 taken;        /* those of the seen that bypassed the VM */
    __u64 lost, lost_bytes;
};
