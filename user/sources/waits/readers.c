// SPDX-License-Identifier: MIT
#include "sources/waits/readers.h"

enum {
    LISTING_SHARE = 100 /* listing the threads takes at most one part in so many of the time */
};

struct jvm {
    const struct thread_ops *ops;
    struct thread_reader *reader; /* NULL while it cannot be opened */
    GHashTable *addresses;        /* of its threads, by inner tid */
    nanos next_listing;
};

struct readers {
    GHashTable *by_pid;
};

static void free_jvm(void *pointer)
{
    struct jvm *jvm = pointer;
    if (jvm->reader)
        jvm->ops->close(jvm->reader);
    g_hash_table_unref(jvm->addresses);
    g_free(jvm);
}

struct readers *readers_new(void)
{
    struct readers readers = {g_hash_table_new_full(NULL, NULL, NULL, free_jvm)};
    return g_memdup2(&readers, sizeof readers);
}

void readers_free(struct readers *readers)
{
    g_hash_table_unref(readers->by_pid);
    g_free(readers);
}

void readers_forget(struct readers *readers, pid_t pid)
{
    g_hash_table_remove(readers->by_pid, GINT_TO_POINTER(pid));
}

static bool relist(struct jvm *jvm, const struct runtime *runtime)
{
    if (clock_now() < jvm->next_listing)
        return false;
    nanos start = thread_cpu_time();
    jvm->reader = jvm->reader ?: jvm->ops->open(runtime, runtime_memory(runtime), NULL);
    g_autoptr(GArray) threads = jvm->reader ? jvm->ops->list(jvm->reader) : NULL;
    g_hash_table_remove_all(jvm->addresses);
    for (guint i = 0; threads && i < threads->len; i++) {
        const struct thread_ref *thread = &g_array_index(threads, struct thread_ref, i);
        g_hash_table_insert(jvm->addresses, GINT_TO_POINTER(thread->inner_tid),
                            GSIZE_TO_POINTER(thread->address));
    }
    jvm->next_listing = clock_now() + (thread_cpu_time() - start) * LISTING_SHARE;
    return true;
}

static bool ask(const struct jvm *jvm, pid_t inner_tid, struct thread_status *status)
{
    void *address = g_hash_table_lookup(jvm->addresses, GINT_TO_POINTER(inner_tid));
    struct thread_ref thread = {GPOINTER_TO_SIZE(address), .inner_tid = inner_tid};
    return address && jvm->ops->status(jvm->reader, &thread, status);
}

bool readers_status(struct readers *readers, const struct runtime *runtime, pid_t inner_tid,
                    struct thread_status *status)
{
    void *pid = GINT_TO_POINTER(runtime->target->pid);
    struct jvm *jvm = g_hash_table_lookup(readers->by_pid, pid);
    if (!jvm) {
        jvm = g_new(struct jvm, 1);
        *jvm = (struct jvm){runtime->ops->threads, .addresses = g_hash_table_new(NULL, NULL)};
        g_hash_table_insert(readers->by_pid, pid, jvm);
    }
    return ask(jvm, inner_tid, status) || (relist(jvm, runtime) && ask(jvm, inner_tid, status));
}
