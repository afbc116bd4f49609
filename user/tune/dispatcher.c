// SPDX-License-Identifier: MIT
#include "tune/dispatcher.h"

#include "base/lock.h"
#include "base/privilege.h"

enum {
    CHUNK = 32 /* changes that a worker plans in one turn */
};

struct batch {
    struct patcher *patcher;
    GPtrArray *changes;
    guint taken, planned;
    bool cancelled, done;
    GError *error;
};

struct dispatcher {
    pthread_mutex_t lock; /* guards the queue, `closing` and each batch's counts and flags */
    pthread_cond_t has_work, has_result;
    GQueue queue; /* the batches that have changes not yet taken */
    bool closing;
    unsigned worker_count;
    pthread_t workers[MAX_WORKERS];
};

/* These two are called with the lock held, and let go of it for the slow part. */

static void plan_chunk(struct dispatcher *dispatcher, struct batch *batch)
{
    guint first = batch->taken, all = batch->changes->len;
    guint end = batch->cancelled ? all : MIN(first + CHUNK, all);
    bool wanted = !batch->cancelled;
    batch->taken = end;
    if (end < all) {
        g_queue_push_tail(&dispatcher->queue, batch);
        pthread_cond_signal(&dispatcher->has_work);
    }
    pthread_mutex_unlock(&dispatcher->lock);
    for (guint i = first; wanted && i < end; i++)
        patcher_plan(batch->patcher, batch->changes->pdata[i]);
    pthread_mutex_lock(&dispatcher->lock);
    batch->planned += end - first;
}

static void apply_batch(struct dispatcher *dispatcher, struct batch *batch)
{
    bool wanted = !batch->cancelled;
    pthread_mutex_unlock(&dispatcher->lock);
    if (wanted)
        patcher_apply(batch->patcher, batch->changes, &batch->error);
    pthread_mutex_lock(&dispatcher->lock);
    batch->done = true;
    pthread_cond_broadcast(&dispatcher->has_result);
}

static void *work(void *context)
{
    struct dispatcher *dispatcher = context;
    privilege_drop(PRIVILEGE_LOAD | PRIVILEGE_EVENTS | PRIVILEGE_LIBRARIES);
    pthread_mutex_lock(&dispatcher->lock);
    while (!dispatcher->closing) {
        struct batch *batch = g_queue_pop_head(&dispatcher->queue);
        if (!batch) {
            pthread_cond_wait(&dispatcher->has_work, &dispatcher->lock);
            continue;
        }
        plan_chunk(dispatcher, batch);
        if (batch->planned == batch->changes->len)
            apply_batch(dispatcher, batch);
    }
    pthread_mutex_unlock(&dispatcher->lock);
    return NULL;
}

struct dispatcher *dispatcher_new(unsigned workers, GError **error)
{
    g_autoptr(Dispatcher) dispatcher = g_new(struct dispatcher, 1);
    *dispatcher = (struct dispatcher){
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .has_work = PTHREAD_COND_INITIALIZER,
        .has_result = PTHREAD_COND_INITIALIZER,
    };
    for (unsigned i = 0; i < CLAMP(workers, 1, MAX_WORKERS); i++) {
        int failure = pthread_create(&dispatcher->workers[i], NULL, work, dispatcher);
        if (failure) {
            g_set_error(error, JITCTL_ERROR, ERROR_FAILED,
                        "cannot start a worker: %s; try fewer --workers", g_strerror(failure));
            return NULL;
        }
        dispatcher->worker_count++;
    }
    return g_steal_pointer(&dispatcher);
}

void dispatcher_free(struct dispatcher *dispatcher)
{
    if (!dispatcher)
        return;
    pthread_mutex_lock(&dispatcher->lock);
    dispatcher->closing = true;
    pthread_cond_broadcast(&dispatcher->has_work);
    pthread_mutex_unlock(&dispatcher->lock);
    for (unsigned i = 0; i < dispatcher->worker_count; i++)
        pthread_join(dispatcher->workers[i], NULL);
    g_free(dispatcher);
}

struct batch *dispatcher_submit(struct dispatcher *dispatcher, struct patcher *patcher,
                                GPtrArray *changes)
{
    struct batch *batch = g_new(struct batch, 1);
    *batch = (struct batch){.patcher = patcher, .changes = changes};
    HOLD(&dispatcher->lock);
    g_queue_push_tail(&dispatcher->queue, batch);
    pthread_cond_signal(&dispatcher->has_work);
    return batch;
}

bool dispatcher_is_done(struct dispatcher *dispatcher, const struct batch *batch)
{
    HOLD(&dispatcher->lock);
    return batch->done;
}

void dispatcher_cancel(struct dispatcher *dispatcher, struct batch *batch)
{
    HOLD(&dispatcher->lock);
    batch->cancelled = true;
}

bool dispatcher_collect(struct dispatcher *dispatcher, struct batch *batch, GError **error)
{
    pthread_mutex_lock(&dispatcher->lock);
    while (!batch->done)
        pthread_cond_wait(&dispatcher->has_result, &dispatcher->lock);
    pthread_mutex_unlock(&dispatcher->lock);

    GError *failure = batch->error;
    g_free(batch);
    if (failure)
        g_propagate_error(error, failure);
    return !failure;
}
