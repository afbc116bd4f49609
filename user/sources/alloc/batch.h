// SPDX-License-Identifier: MIT
/*
 * One JVM's samples, held back until their weights can be corrected.
 *
 * The object that overflows a buffer is a fair sample of that buffer only if the application has
 * no rhythm. A loop may overflow at the same place each time. So a few buffers are read whole, and
 * where they show that a class and size has another share of the bytes than its samples have, the
 * samples are weighted to match.
 */
#pragma once

#include "profile/profile.h"
#include "runtime/allocation.h"

typedef struct alloc_batch AllocBatch;

struct alloc_batch *alloc_batch_new(void);
void alloc_batch_free(struct alloc_batch *batch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(AllocBatch, alloc_batch_free)

/* Copies the sample. `own` is the share of its value that is the object itself, and not its
 * buffer. One of no value only gives its kind a stack. */
void alloc_batch_add(struct alloc_batch *batch, const struct sample *sample,
                     struct object_kind kind, double own);

/* The contents (struct kind_bytes) of a buffer that was picked at random. Returns a kind that is
 * common there but has no sample yet; its class is 0 if there is none. */
struct object_kind alloc_batch_survey(struct alloc_batch *batch, const GArray *contents);

size_t alloc_batch_samples(const struct alloc_batch *batch);
int64_t alloc_batch_bytes(const struct alloc_batch *batch);

struct alloc_sink {
    /* `sample` is NULL for bytes of a kind that has none. */
    void (*take)(const struct sample *sample, struct object_kind kind, int64_t bytes,
                 void *context);
    void *context;
};

/* Hands everything over, `scale` times as heavy. Returns whether samples and buffers disagreed. */
bool alloc_batch_empty(struct alloc_batch *batch, double scale, struct alloc_sink sink);
