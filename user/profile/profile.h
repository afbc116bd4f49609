// SPDX-License-Identifier: MIT
/* Samples, and the profile that adds them up. Its memory grows only with the distinct stacks. */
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

/* A frame and its callers. Within a profile, equal stacks are one object. */
struct stack {
    const struct stack *caller; /* NULL at the root */
    const struct frame *frame;
};

/* The samples that agree in everything above `count`. */
struct aggregate {
    const struct stack *stack; /* never NULL; a failed or cut one has a mark at its root */
    const char *thread_name;   /* NULL unless the profile keeps threads apart */
    const struct origin *origin;
    pid_t pid;
    enum category category;
    bool in_counter_site, sites_unknown, idle;
    enum java_state state;
    const char *class_name;
    const struct stack *owner;
    bool failed, cut;

    uint64_t count;
    int64_t value;
};

struct totals {
    uint64_t samples; /* with the failed and the cut */
    uint64_t failed, cut, lost;
    int64_t value, lost_value; /* of the samples, and of the lost ones */
    nanos counter_time;
    nanos sites_unknown_time; /* any part of which may be counter time too */
    nanos category_time[CATEGORY_UNKNOWN + 1];
    nanos state_time[JAVA_STATE_COUNT], idle_time; /* idle time is in no state */
};

void totals_add(struct totals *totals, const struct sample *sample);
void totals_add_loss(struct totals *totals, const struct loss *loss);
void totals_merge(struct totals *totals, const struct totals *more);

/* False if `counter_time` may be far below the truth. It must then be given as unknown. */
bool totals_know_counters(const struct totals *totals);

enum {
    MAX_SLICES = 120
};

/* Read its members freely; change it through the functions. For one thread at a time. */
typedef struct profile {
    nanos start, end; /* instants; `end` is that of the last sample until profile_finish */
    struct totals totals;
    GPtrArray *aggregates; /* struct aggregate *, in the order of their first samples */

    /* Over time: slice i starts at start + i * slice_time, which doubles as the profile grows. */
    nanos slice_time;
    GArray *slices; /* struct totals; at most MAX_SLICES, and none if the times are unknown */

    /* What a saved profile may lack. Its length is unknown if it ends at its start. */
    bool lacks_start, lacks_losses;

    bool by_thread;
    enum measure measure; /* of all its samples */
    struct profile_index *index;
} Profile;

struct profile *profile_new(enum measure measure, nanos start, bool by_thread);
void profile_free(struct profile *profile);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Profile, profile_free)

/* The profile takes references of its own to the frames. Returns the aggregate that counted it. */
const struct aggregate *profile_add(struct profile *profile, const struct sample *sample);
void profile_add_times(struct profile *profile, const struct sample *sample, uint32_t times);
void profile_add_loss(struct profile *profile, const struct loss *loss);

void profile_finish(struct profile *profile, nanos end);

/* For building a profile from sums, whose times are not those of single samples. */
const struct aggregate *profile_add_many(struct profile *profile, const struct sample *sample,
                                         uint64_t count);
void profile_set_period(struct profile *profile, nanos start, nanos end); /* drops the slices */
void profile_add_slice(struct profile *profile, nanos time, const struct totals *slice);

void profile_set_slice_time(struct profile *profile, nanos slice_time); /* before any sample */

/* The profile's own stack of that frame and that caller, which is the profile's too, or NULL. */
const struct stack *profile_stack(struct profile *profile, const struct stack *caller,
                                  const struct frame *frame);

/* Its stacks must be the profile's own. */
void profile_add_aggregate(struct profile *profile, const struct aggregate *aggregate, nanos time);

/* All of another profile of the same measure, which starts no earlier. */
void profile_add_all(struct profile *profile, const struct profile *more);

/* An origin with that root, which lasts as long as the profile. */
const struct origin *profile_origin(struct profile *profile, const struct frame *root);

/* Makes it a profile of MEASURE_SAMPLES. */
void profile_forget_values(struct profile *profile);

/* Gives each aggregate as a sample, at the profile's start, whose value is that of `count`. */
typedef void sum_handler(const struct sample *sample, uint64_t count, void *context);
void profile_each(const struct profile *profile, sum_handler *handler, void *context);

/* About how many bytes it takes, without the frames. */
size_t profile_size(const struct profile *profile);

/* Replaces the contents of `frames` with those of the stack (struct frame *), the root first. */
void stack_frames(const struct stack *stack, GPtrArray *frames);
