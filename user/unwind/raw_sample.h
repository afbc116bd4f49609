// SPDX-License-Identifier: MIT
/* A thread of a target, as the kernel caught it. What it points to is only lent. */
#pragma once

#include <sample.h>
#include <sys/types.h>

#include "base/clock.h"
#include "isa/registers.h"
#include "profile/frame.h"

struct raw_sample {
    pid_t pid, tid;  /* in jitctl's pid namespace */
    pid_t inner_tid; /* in the target's own, as the VM knows it */
    nanos time;
    nanos value;                     /* how much it stands for; it varies under a rate */
    unsigned flags;                  /* enum sample_flag */
    char thread_name[16];            /* the kernel's: cut short, and any bytes */
    struct registers registers;      /* all 0 if only its kernel frames are known */
    struct call_details call;        /* only from the tracer */
    struct wait_details wait;        /* only from the program for waits */
    struct alloc_details allocation; /* with SAMPLE_ALLOCATES */

    /* Leaf first; none unless both SAMPLE_HAS_STACKS and SAMPLE_IN_KERNEL. */
    const struct frame *const *kernel_frames;
    size_t kernel_depth;
    /* The stack from a little below the stack pointer, where an epilogue leaves what it popped;
     * without BPF, from the stack pointer.
     * Without SAMPLE_HAS_STACKS, only SAMPLE_STACK_TOP bytes from the stack pointer, or none.
     * These bytes are the application's private data. */
    taddr stack_address;
    const uint8_t *stack;
    size_t stack_size;
    /* Its side stack, if it has one; the same bytes if it was running on that. */
    taddr side_address;
    const uint8_t *side;
    size_t side_size;
    /* SAMPLE_RANGES of them, in the order of the thread's description; NULL without
     * SAMPLE_DESCRIBED. */
    const struct sample_copy *copies;
};

struct described_thread {
    pid_t inner_tid;
    struct thread_description description;
};
