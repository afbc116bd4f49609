// SPDX-License-Identifier: MIT
/*
 * The Java stack of a thread that is not running Java code. It copies from outside what a sample
 * would bring, and walks from the VM's note of the last Java frame.
 */
#pragma once

#include "observe/tasks.h"
#include "runtime/threads.h"

struct still_stack;

struct still_stack *still_stack_open(const struct runtime *runtime, GError **error);
void still_stack_close(struct still_stack *reader);

/* Comes before the other calls for each dump. */
void still_stack_begin(struct still_stack *reader);

/* Copies a thread's stack. False if it is running. */
bool still_stack_copy(struct still_stack *reader, const struct task *task, bool in_java);

/* Whether the thread is where it was at that copy. */
bool still_stack_holds(struct still_stack *reader);

/* The frames of the copy, the leaf first, which hold until the next call. `frozen` has those of its
 * virtual thread that are in the heap, or is empty. */
const GPtrArray *still_stack_walk(struct still_stack *reader, const GByteArray *frozen,
                                  bool *whole);

/* The same for an unmounted virtual thread, which has no others. */
const GPtrArray *still_stack_walk_frozen(struct still_stack *reader, const GByteArray *frozen,
                                         bool *whole);
