// SPDX-License-Identifier: MIT
#include "unwind/threads.h"

enum {
    SWEEP_SIZE = 4096, /* beyond so many threads, those not seen lately are dropped */
    MAX_DESCRIBED_AT_START = 256,
};

/* Threads are renamed, and their ids reused. A new one is often not yet known to the VM. */
static const nanos first_recheck = 20 * MILLISECOND;

struct threads {
    const struct frame_ops *ops;
    struct walker *walker;
    GHashTable *by_id;
    guint sweep_size;
    nanos now, longest_recheck;
    struct thread_description latest;
};

static void free_thread(void *thread)
{
    g_free(((struct known_thread *)thread)->name);
    g_free(thread);
}

struct threads *threads_new(nanos longest_recheck)
{
    struct threads *threads = g_new0(struct threads, 1);
    threads->by_id = g_hash_table_new_full(NULL, NULL, NULL, free_thread);
    threads->sweep_size = SWEEP_SIZE;
    threads->longest_recheck = longest_recheck;
    return threads;
}

void threads_free(struct threads *threads)
{
    g_hash_table_unref(threads->by_id);
    g_free(threads);
}

static struct vm_thread ask_vm(const struct threads *threads, const struct thread_query *query)
{
    struct vm_thread found = {0};
    if (threads->walker)
        threads->ops->find_thread(threads->walker, query, &found);
    return found;
}

void threads_use_walker(struct threads *threads, const struct frame_ops *ops, struct walker *walker)
{
    threads->ops = ops;
    threads->walker = walker;
    g_hash_table_remove_all(threads->by_id);
}

GArray *threads_describe(struct threads *threads)
{
    GArray *all = g_array_new(FALSE, FALSE, sizeof(struct described_thread));
    g_autoptr(GArray) ids = threads->ops->thread_ids(threads->walker);
    for (guint i = 0; i < MIN(ids->len, MAX_DESCRIBED_AT_START); i++) {
        struct thread_query query = {.inner_tid = g_array_index(ids, pid_t, i), .kernel_name = ""};
        struct vm_thread found = ask_vm(threads, &query);
        if (found.described)
            g_array_append_vals(all, &(struct described_thread){query.inner_tid, found.description},
                                1);
        g_free(found.name);
    }
    return all;
}

static gboolean is_idle(void *id, void *thread, void *threads)
{
    (void)id;
    return ((struct threads *)threads)->now - ((struct known_thread *)thread)->seen > SECOND;
}

static struct known_thread *add_thread(struct threads *threads, pid_t inner_tid)
{
    if (g_hash_table_size(threads->by_id) >= threads->sweep_size) {
        g_hash_table_foreach_remove(threads->by_id, is_idle, threads);
        threads->sweep_size = SWEEP_SIZE + g_hash_table_size(threads->by_id);
    }
    struct known_thread *thread = g_new0(struct known_thread, 1);
    g_hash_table_insert(threads->by_id, GINT_TO_POINTER(inner_tid), thread);
    return thread;
}

static void check(struct threads *threads, struct known_thread *thread,
                  const struct thread_query *query, bool is_same)
{
    struct vm_thread found = ask_vm(threads, query);
    threads->latest = found.description;
    thread->news = found.described ? &threads->latest : NULL;
    /* A thread that has ended since its sample keeps what was known of it. */
    if (found.name || !is_same) {
        g_free(thread->name);
        thread->name = found.name ?: g_utf8_make_valid(query->kernel_name, -1);
        thread->java_id = found.java_id;
        thread->kind = found.kind;
    }
    nanos wait = is_same ? 2 * (thread->next_check - thread->checked) : first_recheck;
    thread->checked = clock_now();
    thread->next_check = thread->checked + MIN(wait, threads->longest_recheck);
}

const struct known_thread *threads_find(struct threads *threads, const struct raw_sample *raw,
                                        const struct cursor *leaf, struct stack_copy *stack)
{
    threads->now = raw->time;
    struct known_thread *thread =
        g_hash_table_lookup(threads->by_id, GINT_TO_POINTER(raw->inner_tid))
            ?: add_thread(threads, raw->inner_tid);
    thread->seen = raw->time;
    thread->news = NULL;

    size_t length = sizeof thread->kernel_name - 1;
    bool is_same = thread->name && strncmp(thread->kernel_name, raw->thread_name, length) == 0;
    if (!is_same || raw->time > thread->next_check) {
        memcpy(thread->kernel_name, raw->thread_name, length);
        check(threads, thread,
              &(struct thread_query){raw->inner_tid, thread->kernel_name, leaf, stack}, is_same);
    }
    return thread;
}
