// SPDX-License-Identifier: MIT
#include "sources/perf/roster.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"
#include "target/target.h"

enum {
    STATUS_LIMIT = 1 << 20,
    MAX_GENERATIONS = 64
};

static const nanos before_exec = INT64_MAX;

struct roster {
    bool follow;
    GHashTable *processes; /* pid -> the instant from which it is sampled */
    GHashTable *threads;   /* by tid */
    struct fork_counts forks;
    nanos forgot_at;       /* a sample from before then may be of a clock that is closed */
    GHashTable *strangers; /* once records have been lost: a set of pids that are no descendants */
};

struct thread {
    struct listed_thread facts;
    bool looked_up;
    GHashTable *clocks; /* cpu -> the event that first sampled it there */
};

struct task_record {
    struct perf_event_header header;
    uint32_t pid, parent_pid, tid, parent_tid;
};

struct name_record {
    struct perf_event_header header;
    uint32_t pid, tid;
    char name[];
};

static void free_thread(void *thread)
{
    g_hash_table_unref(((struct thread *)thread)->clocks);
    g_free(thread);
}

struct roster *roster_new(bool follow)
{
    struct roster roster = {follow, g_hash_table_new_full(NULL, NULL, NULL, g_free),
                            .threads = g_hash_table_new_full(NULL, NULL, NULL, free_thread)};
    return g_memdup2(&roster, sizeof roster);
}

void roster_free(struct roster *roster)
{
    g_hash_table_unref(roster->processes);
    g_hash_table_unref(roster->threads);
    g_clear_pointer(&roster->strangers, g_hash_table_unref);
    g_free(roster);
}

static void admit(struct roster *roster, pid_t pid, nanos since)
{
    g_hash_table_insert(roster->processes, GINT_TO_POINTER(pid), g_memdup2(&since, sizeof since));
}

/* NULL unless it is in the roster. */
static nanos *since_of(const struct roster *roster, uint32_t pid)
{
    return g_hash_table_lookup(roster->processes, GUINT_TO_POINTER(pid));
}

void roster_add(struct roster *roster, pid_t pid, bool from_exec)
{
    admit(roster, pid, from_exec ? before_exec : clock_now());
}

void roster_remove(struct roster *roster, pid_t pid)
{
    g_hash_table_remove(roster->processes, GINT_TO_POINTER(pid));
}

bool roster_has(const struct roster *roster, pid_t pid)
{
    return since_of(roster, (uint32_t)pid);
}

struct fork_counts roster_forks(const struct roster *roster)
{
    return roster->forks;
}

void roster_forget_threads(struct roster *roster)
{
    g_hash_table_remove_all(roster->threads);
    roster->forgot_at = clock_now();
}

static struct thread *known(const struct roster *roster, uint32_t tid)
{
    return g_hash_table_lookup(roster->threads, GUINT_TO_POINTER(tid));
}

static struct thread *meet(struct roster *roster, uint32_t pid, uint32_t tid, const char *name)
{
    struct thread *thread = g_new0(struct thread, 1);
    thread->facts.pid = (pid_t)pid;
    g_strlcpy(thread->facts.name, name, sizeof thread->facts.name);
    thread->clocks = g_hash_table_new(NULL, NULL);
    g_hash_table_insert(roster->threads, GUINT_TO_POINTER(tid), thread);
    return thread;
}

static void note_fork(struct roster *roster, const struct task_record *fork, nanos time)
{
    const nanos *since = since_of(roster, fork->pid);
    bool is_process = fork->pid != fork->parent_pid;
    if (is_process && roster->follow && since_of(roster, fork->parent_pid)) {
        admit(roster, (pid_t)fork->pid, time);
        roster->forks.all++;
    } else if (is_process && since && *since < time) { /* the pid has been used again */
        roster_remove(roster, (pid_t)fork->pid);
    }
    const struct thread *parent = known(roster, fork->parent_tid);
    if (since_of(roster, fork->pid))
        meet(roster, fork->pid, fork->tid, parent ? parent->facts.name : "");
}

static void note_name(struct roster *roster, const struct name_record *record, nanos time)
{
    nanos *since = since_of(roster, record->pid);
    bool is_exec = record->header.misc & PERF_RECORD_MISC_COMM_EXEC;
    struct thread *thread = known(roster, record->tid);
    if (!since)
        return;
    if (is_exec && *since == before_exec)
        *since = time;
    if (is_exec || !thread)
        meet(roster, record->pid, record->tid, record->name);
    else
        g_strlcpy(thread->facts.name, record->name, sizeof thread->facts.name);
}

static void note_loss(struct roster *roster)
{
    g_hash_table_remove_all(roster->threads);
    g_clear_pointer(&roster->strangers, g_hash_table_unref);
    roster->strangers = roster->follow ? g_hash_table_new(NULL, NULL) : NULL;
}

void roster_note(struct roster *roster, const struct record *record)
{
    const struct task_record *task = (const void *)record->header;
    if (record->header->type == PERF_RECORD_FORK)
        note_fork(roster, task, (nanos)record->stamp.time);
    else if (record->header->type == PERF_RECORD_COMM)
        note_name(roster, (const void *)record->header, (nanos)record->stamp.time);
    else if (record->header->type == PERF_RECORD_EXIT)
        g_hash_table_remove(roster->threads, GUINT_TO_POINTER(task->tid));
    else if (record->header->type == PERF_RECORD_LOST)
        note_loss(roster);
}

static char *thread_file(pid_t pid, pid_t tid, const char *name)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/task/%d/%s", pid, tid, name);
    return file_read(AT_FDCWD, path, STATUS_LIMIT);
}

/* glibc keeps a thread's list of robust mutexes in its record of it, right above its stack. */
static void look_up(struct listed_thread *thread, pid_t tid)
{
    g_autofree char *status = thread_file(thread->pid, tid, "status");
    g_autofree char *name = *thread->name ? NULL : thread_file(thread->pid, tid, "comm");
    size_t size;
    thread->inner_tid = status ? status_inner_id(status) : 0;
    if (name)
        g_strlcpy(thread->name, name, MIN(strlen(name), sizeof thread->name));
    if (status && tid != thread->pid)
        syscall(SYS_get_robust_list, tid, &thread->stack_end, &size);
}

/* For a process whose birth may have been among the records that were lost. */
static void admit_if_descendant(struct roster *roster, pid_t pid)
{
    if (roster_has(roster, pid) || !g_hash_table_add(roster->strangers, GINT_TO_POINTER(pid)))
        return;
    pid_t ancestor = pid;
    for (int i = 0; i < MAX_GENERATIONS && ancestor > 0 && !roster_has(roster, ancestor); i++) {
        g_autofree char *status = thread_file(ancestor, ancestor, "status");
        const char *parent = status ? file_field(status, "PPid:") : NULL;
        ancestor = parent ? (pid_t)strtol(parent, NULL, 10) : 0;
    }
    if (roster_has(roster, ancestor)) {
        admit(roster, pid, 0);
        roster->forks.all++;
    }
}

bool roster_find(struct roster *roster, const struct record *sample, struct listed_thread *found)
{
    const struct stamp *stamp = &sample->stamp;
    if (roster->strangers)
        admit_if_descendant(roster, (pid_t)stamp->pid);
    const nanos *since = since_of(roster, stamp->pid);
    if (!since || (nanos)stamp->time < *since)
        return false;
    struct thread *thread = known(roster, stamp->tid);
    if (!thread || thread->facts.pid != (pid_t)stamp->pid)
        thread = meet(roster, stamp->pid, stamp->tid, "");
    if (!thread->looked_up)
        look_up(&thread->facts, (pid_t)stamp->tid);
    thread->looked_up = true;
    *found = thread->facts;
    if ((nanos)stamp->time < roster->forgot_at)
        return true;

    void *cpu = GINT_TO_POINTER(sample->cpu), *clock = GSIZE_TO_POINTER(stamp->event);
    if (!g_hash_table_contains(thread->clocks, cpu))
        g_hash_table_insert(thread->clocks, cpu, clock);
    return g_hash_table_lookup(thread->clocks, cpu) == clock;
}
