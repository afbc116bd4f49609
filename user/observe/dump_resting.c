// SPDX-License-Identifier: MIT
#include "observe/dump_resting.h"

enum {
    CACHE_PAGES = 61
};

struct resting {
    const struct thread_ops *ops;
    struct memory *pages; /* so a status may be torn, and counts only if it is the old one */
    struct thread_reader *reader;
    GHashTable *by_tid;
};

static bool may_rest(const struct dumped_thread *thread)
{
    bool waits = thread->state == JAVA_PARKED || thread->state == JAVA_SLEEPING ||
                 thread->state == JAVA_WAITING;
    return waits && !thread->name_is_unread && !thread->ref.is_virtual && !thread->mounted &&
           !thread->in_vm_wait && !wait_is_for_lock(thread->wait.kind) && !thread->wait.owner &&
           thread->stack->whole;
}

struct resting *resting_open(const struct dump *last)
{
    const struct runtime *runtime = last->runtime;
    g_autoptr(Resting) resting = g_new0(struct resting, 1);
    resting->ops = runtime->ops->threads;
    resting->pages = memory_cache_new(runtime_memory(runtime), CACHE_PAGES);
    resting->reader = resting->ops->open(runtime, resting->pages, NULL);
    resting->by_tid = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < last->threads->len; i++) {
        struct dumped_thread *thread = last->threads->pdata[i];
        if (may_rest(thread))
            g_hash_table_insert(resting->by_tid, GINT_TO_POINTER(thread->ref.inner_tid), thread);
    }
    return resting->reader ? g_steal_pointer(&resting) : NULL;
}

void resting_close(struct resting *resting)
{
    g_clear_pointer(&resting->reader, resting->ops->close);
    memory_cache_free(resting->pages);
    g_hash_table_unref(resting->by_tid);
    g_free(resting);
}

/* Another thread may have moved it to a lock's queue without waking it, so the status is read. */
const struct dumped_thread *resting_find(struct resting *resting, const struct thread_ref *ref,
                                         const struct task *task, struct thread_status *status)
{
    const struct dumped_thread *last =
        task->has_rested ? g_hash_table_lookup(resting->by_tid, GINT_TO_POINTER(ref->inner_tid))
                         : NULL;
    bool is_same = last && resting->ops->status(resting->reader, ref, status) &&
                   status->self.java_id == last->ref.java_id && !status->mounted.java_id &&
                   status->state == last->state && status->wait.kind == last->wait.kind &&
                   !status->wait.owner.java_id &&
                   !g_strcmp0(status->wait.class_name, last->wait.class_name);
    return is_same ? last : NULL;
}
