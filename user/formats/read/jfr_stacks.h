// SPDX-License-Identifier: MIT
/* The stacks and class names of one JFR chunk, in jitctl's words. */
#pragma once

#include "formats/read/jfr_chunk.h"
#include "formats/read/reader.h"

typedef struct jfr_stacks JfrStacks;

/* The chunk's constants must have been found. */
struct jfr_stacks *jfr_stacks_new(struct reader *reader, struct jfr_chunk *chunk);
void jfr_stacks_free(struct jfr_stacks *stacks);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(JfrStacks, jfr_stacks_free)

/* Appends the frames of a jdk.types.StackTrace, the root first. Returns whether it is truncated. */
bool jfr_stacks_push(struct jfr_stacks *stacks, struct jfr_value trace, GPtrArray *path);

/* A jdk.types.Method as a frame, and a java.lang.Class as "java.lang.String[]" or NULL. */
const struct frame *jfr_stacks_method(struct jfr_stacks *stacks, struct jfr_value method);
const char *jfr_stacks_class(struct jfr_stacks *stacks, struct jfr_value class);
