// SPDX-License-Identifier: MIT
#include "observe/dump_running.h"

#include "observe/session.h"

static const nanos longest_wait = 300 * MILLISECOND, step = 5 * MILLISECOND;

struct sampling {
    struct dump *dump;
    GHashTable *wanted; /* tid -> struct dumped_thread */
};

static void take_sample(const struct observation *seen, void *context)
{
    struct sampling *sampling = context;
    const struct sample *sample = &seen->sample;
    struct dumped_thread *thread =
        g_hash_table_lookup(sampling->wanted, GINT_TO_POINTER(sample->tid));
    if (!thread || sample->failed ||
        (thread->mounted ? sample->java_thread_id != thread->mounted->ref.java_id
                         : sample->on_virtual_thread))
        return;
    g_autoptr(GPtrArray) frames = g_ptr_array_new_with_free_func(frame_unref);
    for (size_t i = 0; i < sample->depth; i++) {
        const struct frame *frame = sample->frames[i];
        struct frame plain = {frame->name, .file = frame->file,
                              .native_method = frame->native_method, .line = frame->line};
        if (frame->kind == FRAME_JAVA)
            g_ptr_array_add(frames, (void *)frame_intern(&plain));
    }
    dump_set_stack(sampling->dump, thread, frames, !sample->cut);
    if (!sample->cut)
        g_hash_table_remove(sampling->wanted, GINT_TO_POINTER(sample->tid));
}

bool dump_sample_running(struct dump *dump, GError **error)
{
    g_autoptr(GHashTable) wanted = g_hash_table_new(NULL, NULL);
    for (guint i = 0; !dump->stopped && i < dump->threads->len; i++) {
        struct dumped_thread *thread = dump->threads->pdata[i];
        bool may_run = thread->state == JAVA_RUNNING || thread->state == JAVA_UNKNOWN;
        if (may_run && !thread->ref.is_virtual && !thread->stack->whole && thread->recent_cpu > 0)
            g_hash_table_insert(wanted, GINT_TO_POINTER(thread->tid), thread);
    }
    if (g_hash_table_size(wanted) == 0)
        return true;

    struct sampling sampling = {dump, wanted};
    struct session_options options = {
        .profiler = {.interval.period = MILLISECOND, .no_counter_sites = true, .latency = step},
        .handlers = {.sample = take_sample, .context = &sampling},
    };
    g_autoptr(Session) session = session_open(&options, error);
    if (!session || !session_add(session, dump->runtime, NULL, error))
        return false;
    nanos end = clock_now() + longest_wait;
    while (session_run(session, step, end) && g_hash_table_size(wanted) > 0)
        continue;
    return true;
}
