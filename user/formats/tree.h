// SPDX-License-Identifier: MIT
/* A profile's stacks merged by name, for the formats that show no lines. */
#pragma once

#include "profile/profile.h"

/* How a frame is shown. Below STYLE_INLINED it is a Java frame's tier; inlining adds that. */
enum style {
    STYLE_INLINED = CATEGORY_TIER4 + 1,
    STYLE_STUB = 2 * STYLE_INLINED,
    STYLE_NATIVE,
    STYLE_KERNEL,
    STYLE_MARK,
    STYLE_COMPILED, /* these three are Java frames of saved profiles, whose tiers are unknown */
    STYLE_COMPILED_INLINED,
    STYLE_JAVA,
    STYLE_LABEL,
    STYLE_THREAD,
    STYLE_COUNT
};

enum style style_of(const struct frame *frame);
struct frame style_model(enum style style); /* a frame of that style, without a name */

struct node {
    const struct node *parent; /* NULL for a root */
    const char *name;          /* the profile's own; equal names have one address */
    enum style style;
    uint32_t index;

    /* Of the samples that end here. */
    uint64_t count;
    nanos value, counter_time;
    enum category category; /* of the most of them, as far as that is known */

    /* Of the earlier profile, if two are compared. */
    uint64_t count_before;
    nanos value_before;
};

struct tree_shape {
    enum style (*style)(const struct frame *); /* frames of one name and style are merged */
    bool idle;                                 /* idle samples are kept */
    bool states;                               /* a stack ends in its state */
    bool owners; /* a lock's class, which ends its waiter's stack, is followed by its owner's */
};

/* The nodes (struct node *), each after its parent. A profile that keeps threads apart has a root
 * for each, below that of its process. */
GPtrArray *tree_build(const struct profile *profile, struct tree_shape shape);

/* One tree with the stacks of both. */
GPtrArray *tree_build_pair(const struct profile *before, const struct profile *after,
                           struct tree_shape shape);
