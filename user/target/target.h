// SPDX-License-Identifier: MIT
/* A target is one process, never a later one with the same pid. All of this is thread-safe. */
#pragma once

#include <sys/types.h>

#include "base/clock.h"
#include "target/memory.h"

typedef struct target {
    struct memory memory; /* live and uncached */
    pid_t pid;            /* as jitctl's pid namespace sees it */
    int proc;             /* its /proc directory, where nothing opens once it is gone */

    /* With the boot id, these name the process from any namespace. */
    uint64_t pid_namespace;
    pid_t inner_pid;
    uint64_t start_ticks;

    /* Reads that failed for another cause than that nothing is mapped there. */
    _Atomic unsigned read_faults;
    _Atomic bool read_twice; /* some read succeeded only at its second try */
} Target;

struct target *target_open(pid_t pid, GError **error);
void target_close(struct target *target);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Target, target_close)

/* False once it has exited, whether or not its parent has noticed. */
bool target_alive(const struct target *target);

/* Fails with ERROR_GONE unless it is alive. */
bool target_check_alive(const struct target *target, GError **error);

/* The CPU time of all its threads, past ones included; -1 if it is gone. */
nanos target_cpu_time(const struct target *target);

/* How long ago it began. */
nanos target_age(const struct target *target);

/* A file of its /proc directory, as file_read gives it. */
char *target_file(const struct target *target, const char *name);

/* Its threads' ids (pid_t), or NULL if it is gone. */
GArray *target_threads(const struct target *target);

/* A file of one thread's /proc directory, as file_read gives it. */
char *target_thread_file(const struct target *target, pid_t tid, const char *name);

/* A field of a `stat` file, as proc(5) numbers them, from the third on; "" if there is none. */
const char *stat_field(const char *stat, int number);

/* The id that a `status` file gives a thread in its own pid namespace. */
pid_t status_inner_id(const char *status);

/* The id that a thread has in the target's own pid namespace; 0 if it is gone. */
pid_t target_inner_tid(const struct target *target, pid_t tid);

/* The ids (pid_t) of all the processes in jitctl's pid namespace. */
GArray *target_all_pids(void);

/* What tells this boot from any other, since start times count from it. NULL if it cannot be read.
 */
char *target_boot_id(void);
