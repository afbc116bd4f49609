// SPDX-License-Identifier: MIT
/* Whose code a Java method is, so that a report can name the frame that its reader can change. */
#pragma once

#include "profile/profile.h"

/* From the least to the most worth naming. */
enum code_owner {
    CODE_PARKING, /* the JDK's means of putting a thread to sleep, which say nothing of why */
    CODE_JDK,
    CODE_LIBRARY, /* a well-known one */
    CODE_APPLICATION,
};

enum code_owner code_owner_of(const char *method);

/* A walk outwards from a leaf, to the innermost of the frames most worth naming. Starts as {0}. */
struct naming {
    bool has_frame;
    enum code_owner owner;
};

/* Whether `method` is more worth naming than all that the walk has met. */
bool naming_prefers(struct naming *naming, const char *method);

static inline bool naming_is_settled(const struct naming *naming)
{
    return naming->owner == CODE_APPLICATION;
}

/* The innermost of the Java frames that are most worth naming, or else the leaf. */
const struct frame *stack_own_method(const struct stack *stack);

/* That method and the one that it calls: "Shop.pay:12 in java.lang.Thread.sleep". Free it. */
char *stack_place(const struct stack *stack, bool with_line);
