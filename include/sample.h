// SPDX-License-Identifier: MIT
/* What the kernel and user space share of a sample: a thread caught at one instant. */
#pragma once

#include <linux/types.h>

enum {
    SAMPLE_REGISTER_WORDS = 21, /* room for those that any ISA needs */
    SAMPLE_KERNEL_FRAMES = 79,  /* so that a sample fills whole cache lines */
    SAMPLE_MAX_STACK = 512 * 1024,
    SAMPLE_STACK_TOP = 432, /* what comes with the registers alone */
    SAMPLE_RANGES = 6,
    SAMPLE_RANGE_SIZE = 64,
    SAMPLE_RANGE_HOPS = 3,
};

enum sample_flag {
    SAMPLE_IN_KERNEL = 1 << 0, /* the registers are those it entered the kernel with */
    SAMPLE_HAS_STACKS = 1 << 1,
    SAMPLE_DESCRIBED = 1 << 2,  /* the thread had a description, and was on a stack it names */
    SAMPLE_CUT = 1 << 3,        /* the copy stops short of the stack's end */
    SAMPLE_HOLES = 1 << 4,      /* pages of the stack were absent, and read as zeros */
    SAMPLE_ASKED = 1 << 5,      /* taken on request, whatever the thread was doing */
    SAMPLE_WAITS = 1 << 9,      /* the thread is off the CPUs, or is leaving */
    SAMPLE_ALLOCATES = 1 << 12, /* its value is in bytes */

    /* News of a thread, with no registers or stack. */
    SAMPLE_LEFT = 1 << 6,    /* it has left its CPU, and its stack was not copied */
    SAMPLE_RESUMED = 1 << 7, /* it has a CPU again */
    SAMPLE_ENDED = 1 << 8,
    SAMPLE_NEWS = SAMPLE_LEFT | SAMPLE_RESUMED | SAMPLE_ENDED,

    SAMPLE_OF_WAITS = SAMPLE_ASKED | SAMPLE_WAITS | SAMPLE_NEWS,
    SAMPLE_NOT_OF_CLOCK = SAMPLE_OF_WAITS | SAMPLE_ALLOCATES,
};

/* Memory to copy with each sample. Each hop reads a pointer at the address and adds its offset, so
 * {&thread->env, 8, 2, {task, method}} copies thread->env->task->method. */
struct sample_range {
    __u64 address;
    __u32 size; /* at most SAMPLE_RANGE_SIZE; 0 for an unused range */
    __u32 hops;
    __u32 offsets[SAMPLE_RANGE_HOPS];
};

/* A second stack that a VM keeps for a thread, and moves when it grows. While the thread runs on
 * it, it alone is copied. Otherwise it is copied as well, from a little below the lower of `tops`.
 */
struct side_stack {
    __u64 start;      /* of a pointer to its lowest address; 0 if there is no such stack */
    __u64 end_offset; /* from there to a pointer past its highest */
    __u64 tops[2];    /* of pointers into it */
};

/* Offsets in the objects that hold a virtual thread's frames. */
struct chunk_fields {
    __u32 continuation, tail, parent; /* of references: to that, to its first chunk, to the next */
    __u32 frames;                     /* in a chunk, of its words */
    __u32 sp, bottom; /* of the indexes of the first word in use, and of the one past the last */
    __u32 arguments;  /* of a number to take from `bottom`, or 0 */
};

/* How a reference leads to its object. */
struct reference_format {
    __u64 base; /* of narrow ones */
    __u32 narrow, shift;
    __u32 forwards; /* an old copy's header has both low bits set, and the new copy's address */
    __u32 coloured; /* four bits from the twelfth give the number of bits below the address */
    /* If the word at `bad_colours` shares a bit with a reference, its object may have moved. It has
     * not if each of `moving` is 0, or an array with a null for its 2 MB of the heap. */
    __u64 bad_colours, moving[2], offset_mask;
};

/* The frames that a carrier's virtual thread has left in the heap. They are copied in the place of
 * a side stack: a frozen_head, then for each chunk a 64-bit size and that many bytes, which begin
 * two words below its stack pointer. The size may be 0. */
struct frozen_stack {
    __u64 current; /* of a wide reference to the thread that runs; 0 unless this is a carrier */
    __u64 carrier_id;
    __u32 id; /* the offset of a thread's id */
    struct chunk_fields fields;
    struct reference_format references;
};

struct frozen_head {
    __u64 id, object;
};

struct thread_description {
    __u64 stack_start, stack_end; /* its lowest address, and the one past its highest */
    struct sample_range ranges[SAMPLE_RANGES];
    struct side_stack side;
    struct frozen_stack frozen;
};

struct sample_copy {
    __u64 address; /* after the hops */
    __u64 size;    /* 0 if a pointer was null or the memory absent */
    __u8 bytes[SAMPLE_RANGE_SIZE];
};

/* What a sample adds when it is the end of a traced call. Its value is the wait for a CPU. */
struct call_details {
    __u64 start, off_cpu;
    __u64 virtual_id, virtual_object; /* of a virtual thread, whose off_cpu is unknown; else 0 */
    __u32 threw;
    __u32 start_error; /* in microseconds, either way */
};

/* What a sample adds when its thread is off the CPUs, or just was. */
struct wait_details {
    __u64 since; /* it names the wait, too */
    __u64 woken; /* from when it only lacked a CPU; 0 if it still sleeps */
    __u32 key;   /* the kernel's own id for the thread */
};

/* What a sample adds when an object does not fit in its thread's buffer. */
struct alloc_details {
    __u64 class, size;
    __u64 bytes;                    /* its size, and the part of that buffer which it stands for */
    __u64 buffer_start, buffer_top; /* the former is 0 unless it was picked to be read */
};

/* The rest is between bpf/ and the files that load it. */

struct thread_key {
    __u32 pid, inner_tid;
};

struct sample_head {
    __u64 time;
    __u64 value;
    __u32 pid, tid, inner_tid;
    __u32 flags;
    char thread_name[16];
    __u64 registers[SAMPLE_REGISTER_WORDS];
    union {
        struct call_details call;
        struct wait_details wait;
        struct alloc_details allocation;
    };
};

/* With SAMPLE_HAS_STACKS, this follows the head, and the stack's bytes follow this. */
struct sample_stacks {
    __u64 stack_address;
    __u32 stack_size, kernel_depth;
    __u64 side_address, side_size; /* its bytes follow the stack's, unless it is that stack */
    struct sample_copy copies[SAMPLE_RANGES];
    __u64 kernel_frames[SAMPLE_KERNEL_FRAMES];
};

/* Without it, this follows the head. */
struct sample_top {
    __u64 size;                   /* 0 if a page was absent */
    __u8 bytes[SAMPLE_STACK_TOP]; /* from the stack pointer */
};

struct sampled_target {
    __u32 pid;
    __u32 from_exec;
};

struct lost_total {
    __u64 count, value;
    __u32 tid;
};

struct cpu_ticks {
    __u64 count, last_time, last_period;
    __u64 spent; /* in the program */
};
