// SPDX-License-Identifier: MIT
/*
 * The frames of a target's libraries. They are unwound by their call frame information, or else by
 * reading their code. What is learnt of each pc is remembered, within a bound. For one thread.
 */
#pragma once

#include "profile/frame.h"
#include "runtime/frames.h"

struct native;

/* Borrows the target and the reader. */
struct native *native_new(const struct target *target, struct memory *memory, size_t cache_size);
void native_free(struct native *native);

/* Comes before the other calls for a sample that was taken at `time`. `has_end` says whether
 * its copy of the stack reaches the end. */
void native_begin(struct native *native, nanos time, bool has_end);

/* As frame_ops.step. The frame holds until the next `begin`; it is NULL if the pc is not in code.
 */
enum step_end native_step(struct native *native, struct stack_copy *stack, struct cursor *cursor,
                          const struct frame **frame);

/* A frame named after the library that holds `pc`, or NULL. It opens no file. */
const struct frame *native_library_frame(struct native *native, taddr pc);
