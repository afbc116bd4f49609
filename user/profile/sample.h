// SPDX-License-Identifier: MIT
/* One sample of any measure, and samples that were lost. */
#pragma once

#include <sys/types.h>

#include "base/clock.h"
#include "profile/frame.h"
#include "profile/measure.h"
#include "profile/state.h"

/* What a sample's time went on. The first five are the tiers' numbers. */
enum category {
    CATEGORY_INTERPRETER,
    CATEGORY_TIER1,
    CATEGORY_TIER2,
    CATEGORY_TIER3,
    CATEGORY_TIER4,
    CATEGORY_GC,
    CATEGORY_COMPILER,
    CATEGORY_NATIVE,
    CATEGORY_KERNEL,
    CATEGORY_COUNT,
    CATEGORY_UNKNOWN = CATEGORY_COUNT /* only in saved profiles */
};

/* "interpreter", "1" to "4", "gc", "compiler", "native" or "kernel": for keys and labels. */
const char *category_name(enum category category);

/* "interpreter", "tier 3", "GC" and so on: for people. */
const char *category_title(enum category category);

/* A program that one process of a recorded command ran. What is known of it grows, so read it only
 * when writing a result. */
struct origin {
    bool is_jvm;
    const struct frame *root; /* a mark to put above its stacks, or NULL */
};

static inline const struct frame *origin_root(const struct origin *origin)
{
    return origin ? origin->root : NULL;
}

/* Its pointers but `origin` hold only during the call that it is passed to. */
struct sample {
    nanos time;
    int64_t value; /* that it stands for, in its measure */
    pid_t pid, tid;
    pid_t inner_tid;         /* in the target's pid namespace; 0 if unknown */
    int64_t java_thread_id;  /* 0 if unknown, or not a Java thread */
    const char *thread_name; /* never NULL */
    bool on_virtual_thread;  /* the name and Java id are then its own, and the tids its carrier's */
    enum category category;
    bool in_counter_site;
    bool sites_unknown; /* it is in a body with counters whose sites cannot be found */
    enum measure measure;
    uint32_t repeats; /* so many more like it followed at even intervals; `value` is that of all */

    enum java_state state;
    bool idle;                  /* the thread waits for work */
    const char *class_name;     /* of the lock or the new object; NULL if unknown */
    const struct sample *owner; /* the lock's, at about the same time; NULL if unknown */

    bool failed; /* the stack does not reach its thread's first frame */
    bool cut;    /* it ends at the depth limit or at a virtual thread's barrier; never both */
    size_t depth;
    const struct frame *const *frames; /* interned, the leaf first; no mark for failed or cut */
    const struct origin *origin;       /* NULL unless a command is recorded */
};

/* Samples that were due but could not be taken. */
struct loss {
    nanos time;
    int64_t value;  /* of them all */
    pid_t pid, tid; /* the thread is 0 if unknown */
    uint64_t count;
    enum measure measure;
};
