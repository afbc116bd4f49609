// SPDX-License-Identifier: MIT
#include "observe/tasks.h"

#include <stdlib.h>

static GHashTable *by_outer_id(GHashTable *tasks)
{
    GHashTable *found = g_hash_table_new(NULL, NULL);
    if (!tasks)
        return found;
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, tasks);
    for (void *task; g_hash_table_iter_next(&iterator, NULL, &task);)
        g_hash_table_insert(found, GINT_TO_POINTER(((struct task *)task)->tid), task);
    return found;
}

GHashTable *tasks_read(const struct target *target, GHashTable *previous)
{
    GHashTable *tasks = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GHashTable) known = by_outer_id(previous);
    g_autoptr(GArray) tids = target_threads(target);
    for (guint i = 0; tids && i < tids->len; i++) {
        struct task task = {.tid = g_array_index(tids, pid_t, i)};
        const struct task *before = g_hash_table_lookup(known, GINT_TO_POINTER(task.tid));
        if (before)
            task.sched = before->sched;
        if (!sched_update(target, task.tid, &task.sched))
            continue;
        if (before && before->sched.cpu > task.sched.cpu) /* the id has been used again */
            before = NULL;
        task.has_rested = before && before->sched.turns && !before->sched.runnable &&
                          before->sched.turns == task.sched.turns &&
                          before->sched.cpu == task.sched.cpu;
        task.inner_tid = before ? before->inner_tid : target_inner_tid(target, task.tid);
        task.recent_cpu = task.sched.cpu - (before ? before->sched.cpu : 0);
        g_hash_table_insert(tasks, GINT_TO_POINTER(task.inner_tid), g_memdup2(&task, sizeof task));
    }
    return tasks;
}

/* The line is "running", or ends in these two. */
bool task_position(const struct target *target, pid_t tid, taddr *sp, taddr *pc)
{
    g_autofree char *line = target_thread_file(target, tid, "syscall");
    g_auto(GStrv) words = g_strsplit(line ?: "", " ", 0);
    guint count = g_strv_length(words);
    if (count < 3)
        return false;
    *sp = strtoull(words[count - 2], NULL, 16);
    *pc = strtoull(words[count - 1], NULL, 16);
    return *sp != 0;
}

static const char *value_of(const char *status, const char *key)
{
    const char *line = status ? strstr(status, key) : NULL;
    return line ? line + strlen(key) : NULL;
}

int64_t task_sleeps(const struct target *target, pid_t tid)
{
    g_autofree char *status = target_thread_file(target, tid, "status");
    const char *state = value_of(status, "\nState:\t");
    const char *willing = value_of(status, "\nvoluntary_ctxt_switches:");
    const char *forced = value_of(status, "\nnonvoluntary_ctxt_switches:");
    if (!state || *state == 'R' || !willing || !forced)
        return -1;
    return strtoll(willing, NULL, 10) + strtoll(forced, NULL, 10);
}

bool task_is_in_call(const struct target *target, pid_t tid)
{
    g_autofree char *line = target_thread_file(target, tid, "syscall");
    if (line)
        return g_ascii_isdigit(*line);
    /* That file is for its owner alone, which CAP_SYS_PTRACE does not overrule. */
    return task_sleeps(target, tid) >= 0;
}
