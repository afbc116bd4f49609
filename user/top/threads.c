// SPDX-License-Identifier: MIT
#include "top/threads.h"

#include "observe/dump.h"
#include "observe/method_times.h"
#include "observe/wait_reason.h"

enum {
    MAX_ENTRIES = 1 << 16
};

struct thread_activity {
    struct dumper *dumper; /* or NULL */
    nanos start;
    GHashTable *times; /* a tid stands for the method's address, and its name for the signature */
};

struct thread_activity *thread_activity_new(const struct runtime *runtime)
{
    struct thread_activity activity = {dumper_open(runtime, NULL), clock_now(), method_times_new()};
    return g_memdup2(&activity, sizeof activity);
}

void thread_activity_free(struct thread_activity *activity)
{
    dumper_close(activity->dumper);
    g_hash_table_unref(activity->times);
    g_free(activity);
}

void thread_activity_add(struct thread_activity *activity, const struct sample *sample,
                         const char *method)
{
    struct method_time time = {(taddr)sample->tid, method, NULL, sample->thread_name,
                               sample->value};
    method_times_add(activity->times, &time, sizeof time, MAX_ENTRIES);
}

/* `indexes` maps a tid to 1 + its index. */
static struct top_thread *thread_for(GArray *threads, GHashTable *indexes, pid_t tid)
{
    guint number = GPOINTER_TO_UINT(g_hash_table_lookup(indexes, GINT_TO_POINTER(tid)));
    if (!number) {
        number = g_array_append_vals(threads, &(struct top_thread){.tid = tid}, 1)->len;
        g_hash_table_insert(indexes, GINT_TO_POINTER(tid), GUINT_TO_POINTER(number));
    }
    return &g_array_index(threads, struct top_thread, number - 1);
}

static void replace(char **text, const char *with)
{
    g_free(*text);
    *text = g_strdup(with);
}

/* A carrier's line tells of its virtual thread. */
static void describe(const struct dump *dump, const struct dumped_thread *platform,
                     struct top_thread *line)
{
    const struct dumped_thread *thread = platform->mounted ?: platform;
    const struct dumped_stack *stack = thread->stack;
    replace(&line->name, platform->name);
    line->state = java_state_name(thread->state);
    line->deadlocked = thread->deadlocked;
    line->cores = (double)MAX(platform->recent_cpu, 0) / (double)MAX(dump->window, 1);
    if (stack->depth > 0 && (!line->method || thread->state > JAVA_RUNNABLE))
        replace(&line->method, stack->frames[application_frame(stack)]->name);
    if (wait_is_for_lock(thread->wait.kind)) {
        line->lock = g_strdup(thread->wait.mirrored ?: thread->wait.class_name);
        line->owner = g_strdup(thread->wait.owner ? thread->wait.owner->name : NULL);
    }
}

/* Of those that are alike in CPU time, the ones in trouble come first. */
static int busiest_first(const void *a, const void *b)
{
    const struct top_thread *left = a, *right = b;
    int by_cpu = (left->cores < right->cores) - (left->cores > right->cores);
    return by_cpu ?: (right->lock != NULL) - (left->lock != NULL) ?: left->tid - right->tid;
}

GArray *thread_activity_report(struct thread_activity *activity)
{
    GArray *threads = top_threads_new();
    g_autoptr(GHashTable) indexes = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) times = method_times_sorted(activity->times);
    nanos now = clock_now();
    for (guint i = 0; i < times->len; i++) {
        const struct method_time *time = times->pdata[i];
        struct top_thread *thread = thread_for(threads, indexes, (pid_t)time->method);
        thread->name = thread->name ?: g_strdup(time->signature);
        thread->method = thread->method ?: g_strdup(time->name);
        thread->cores += (double)time->time / (double)MAX(now - activity->start, 1);
    }
    g_hash_table_remove_all(activity->times);
    activity->start = now;

    const struct dump_options options = {.no_unmounted = true};
    g_autoptr(Dump) dump = activity->dumper ? dumper_take(activity->dumper, &options, NULL) : NULL;
    for (guint i = 0; dump && i < dump->threads->len; i++) {
        const struct dumped_thread *thread = dump->threads->pdata[i];
        if (!thread->ref.is_virtual)
            describe(dump, thread, thread_for(threads, indexes, thread->tid));
    }
    g_array_sort(threads, busiest_first);
    return threads;
}
