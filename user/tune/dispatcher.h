// SPDX-License-Identifier: MIT
/*
 * Hands batches of changes to a pool of workers, so that analysis never waits for patching. Workers
 * share the planning of a batch, and the one that finishes it applies the batch. Batches take
 * turns, so a large one does not hold up another JVM's. Thread-safe.
 */
#pragma once

#include "patch/patcher.h"

enum {
    MAX_WORKERS = 64
};

typedef struct dispatcher Dispatcher;
struct batch;

struct dispatcher *dispatcher_new(unsigned workers, GError **error);

/* Every batch must have been collected. */
void dispatcher_free(struct dispatcher *dispatcher);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Dispatcher, dispatcher_free)

/* The changes are the workers' until the batch is collected. A patcher has one batch at a time,
 * which is what bounds the queue. */
struct batch *dispatcher_submit(struct dispatcher *dispatcher, struct patcher *patcher,
                                GPtrArray *changes);

bool dispatcher_is_done(struct dispatcher *dispatcher, const struct batch *batch);

/* What of the batch is not yet being applied stays pending. */
void dispatcher_cancel(struct dispatcher *dispatcher, struct batch *batch);

/* Waits for the batch and frees it. Fails as patcher_apply did. */
bool dispatcher_collect(struct dispatcher *dispatcher, struct batch *batch, GError **error);
