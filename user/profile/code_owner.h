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

/* The innermost of the Java frames that are most worth naming, or else the leaf. */
const struct frame *stack_own_method(const struct stack *stack);

/* That method and the one that it calls: "Shop.pay:12 in java.lang.Thread.sleep". Free it. */
char *stack_place(const struct stack *stack, bool with_line);
