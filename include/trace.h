// SPDX-License-Identifier: MIT
/* What bpf/trace.bpf.c and its loader share. */
#pragma once

#include <linux/types.h>

enum {
    TRACE_POINTS = 4, /* the hardware's breakpoints */
    TRACE_CALLERS = 256,
    TRACE_THREADS = 4096, /* that can have breakpoints of their own */
    TRACE_GAP_HITS = 7,   /* a gap costs its thread about as much as so many hits */

    /* Durations in nanoseconds: each doubling has 2^TRACE_STEP_BITS buckets, up to 39 hours. */
    TRACE_STEP_BITS = 5,
    TRACE_BUCKETS = 43 << TRACE_STEP_BITS,
};

enum point_role {
    ROLE_ENTRY,
    ROLE_RETURN, /* in the body, just after its frame is gone */
    ROLE_THROW,
    ROLE_CALLER,      /* the instruction that a call returns to */
    ROLE_DEOPTIMISER, /* in the VM; it has no body */
};

struct probe_point {
    __u64 address; /* 0 if unused */
    __u32 body;    /* its id */
    __u32 role;
};

/* How to tell which virtual thread is running: two members of the VM's structure for a thread lead,
 * through a slot each, to the Java objects of the thread in charge and of its carrier. */
struct virtual_threads {
    __u32 current, carrier; /* their offsets; 0 in a VM without virtual threads */
    __u32 id;               /* the offset in such an object of a number that names it */
    __u32 colour_bit; /* if not 0, a slot has one of four bits from here set, then the address */
};

/* An instruction that a thread passes whenever one of its frames is deoptimised, before it runs any
 * more of the application. A member of the VM's structure for the thread then leads to the frame's.
 */
struct deoptimiser {
    __u64 address;             /* 0 if it is not known */
    __u32 frame, pc;           /* the offsets of that member, and of the pc in the frame's */
    __u64 code_low, code_high; /* of the code cache; a pc outside it was misread */
};

/* Set by jitctl, except where it says so. */
struct probe_state {
    struct probe_point points[TRACE_POINTS];
    __u32 round;      /* calls that began in another are not timed */
    __u32 by_callers; /* returns are caught by ROLE_CALLER points */

    /* Names a stretch of time in which no call can end unnoticed: its return, its exceptions and
     * deoptimisation are all watched. 0 outside one. */
    __u32 seal;
    __u32 saw_virtual;   /* set by the program, once a virtual thread has made a call */
    __u32 saw_recursion; /* likewise, once a call was made within another */
    __u32 in_gaps;       /* the breakpoints are the threads' own: see struct gap */

    /* The body in use, the word that holds its address for as long as it is, its entry and its end.
     */
    __u64 body, body_word, entry, body_end;

    /* The guard: a hit puts a CPU in debt for `hit_debt`, and a capture for `debt_factor` times
     * what it took. Time pays debt off. The program pauses tracing once a CPU owes over `credit`.
     */
    __u64 hit_debt, debt_factor, credit;
    __u64 paused_at; /* set by the program */
    __u64 strays;    /* calls from callers that are not watched; counted by the program */
};

/* The latest time for which one thread's breakpoints were off. An entry opens it, and jitctl closes
 * it. So an exit that is seen ends a call that began within it. */
struct gap {
    __u64 opened_at, closed_at;
    __u64 off_cpu, runnable; /* the thread's totals when it opened */
    __u32 opened, closed;    /* counts, which are equal while the breakpoints are on */
    __u32 left;              /* `opened`, once that call has ended */
    __u32 tid;               /* the kernel's own */
};

/* One for each CPU. */
struct trace_counts {
    __u64 paid_at, debt;    /* when its debt will be paid, and all that it ever owed */
    __u64 entered, orphans; /* the latter are exits whose entry was not seen */
    __u64 timed, slow, lost;
    __u64 slow_from_gaps; /* of the slow ones; they are not among the timed */
    __u64 total, longest;
    __u64 buckets[TRACE_BUCKETS];
};

static inline __u32 trace_bucket(__u64 duration)
{
    __u32 shift = 0;
    for (__u32 step = 32; step > 0; step /= 2)
        if (duration >> (shift + step) >> TRACE_STEP_BITS)
            shift += step;
    return (shift << TRACE_STEP_BITS) + (__u32)(duration >> shift);
}

/* The least duration in a bucket. */
static inline __u64 trace_bucket_start(__u32 bucket)
{
    __u32 shift = bucket >> TRACE_STEP_BITS ? (bucket >> TRACE_STEP_BITS) - 1 : 0;
    return (__u64)(bucket - (shift << TRACE_STEP_BITS)) << shift;
}
