// SPDX-License-Identifier: MIT
/* A profile adds samples up. Its memory grows only with the distinct stacks. */
#pragma once

#include "profile/totals.h"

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
