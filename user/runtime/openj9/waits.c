// SPDX-License-Identifier: MIT
/* OpenJ9's threads by name. Their Java states and locks are not read, and so are unknown. */
#include "runtime/openj9/vm/threads.h"
#include "runtime/threads.h"

struct thread_reader {
    const struct openj9 *vm;
    struct memory *live;
};

static struct thread_reader *reader_open(const struct runtime *runtime, struct memory *live,
                                         GError **error)
{
    (void)error;
    struct thread_reader reader = {openj9_of(runtime), live};
    return g_memdup2(&reader, sizeof reader);
}

static void reader_close(struct thread_reader *reader)
{
    g_free(reader);
}

static GArray *reader_list(struct thread_reader *reader)
{
    g_autoptr(GArray) found = j9_threads(reader->vm, reader->live);
    GArray *threads = g_array_new(FALSE, FALSE, sizeof(struct thread_ref));
    for (guint i = 0; i < found->len; i++) {
        const struct j9_thread *thread = &g_array_index(found, struct j9_thread, i);
        struct thread_ref ref = {.address = thread->address, .inner_tid = thread->inner_tid};
        if (ref.inner_tid > 0)
            g_array_append_val(threads, ref);
    }
    return threads;
}

static bool reader_status(struct thread_reader *reader, const struct thread_ref *thread,
                          struct thread_status *status)
{
    *status = (struct thread_status){.self = *thread};
    return j9_thread_id(reader->vm, reader->live, thread->address) == thread->inner_tid;
}

static void reader_details(struct thread_reader *reader, const struct thread_ref *thread,
                           struct thread_details *details)
{
    char *name = j9_thread_name(reader->vm, reader->live, thread->address);
    *details = (struct thread_details){.name = name};
}

const struct thread_ops openj9_thread_ops = {
    .open = reader_open,
    .close = reader_close,
    .list = reader_list,
    .status = reader_status,
    .details = reader_details,
    .lacks = "OpenJ9's thread states, locks, deadlocks and virtual threads are not read",
};
