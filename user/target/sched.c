// SPDX-License-Identifier: MIT
#include "target/sched.h"

#include <fcntl.h>
#include <sched.h>
#include <stdlib.h>

#include "base/file.h"

enum {
    STAT_STATE = 3,
    STAT_USER_TIME = 14,
    STAT_SYSTEM_TIME = 15,
    STAT_NICE = 19,
    STAT_POLICY = 41,
    LOW_NICE = 10,
    MAX_MACHINE_STAT = 4 << 20,
};

static int64_t stat_number(const char *stat, int number)
{
    return strtoll(stat_field(stat, number), NULL, 10);
}

/* Finer times, where the kernel keeps them: then it also counts turns. Either time may be 0. */
static bool read_times(const struct target *target, pid_t tid, struct sched *sched)
{
    g_autofree char *times = target_thread_file(target, tid, "schedstat");
    if (!times)
        return false;
    char *rest;
    nanos cpu = strtoll(times, &rest, 10);
    nanos wait = strtoll(rest, &rest, 10);
    sched->turns = strtoll(rest, NULL, 10);
    sched->wait_known = cpu > 0 || sched->turns > 0;
    if (sched->wait_known) {
        sched->cpu = cpu;
        sched->wait = wait;
    }
    return true;
}

bool sched_read(const struct target *target, pid_t tid, struct sched *sched)
{
    g_autofree char *stat = target_thread_file(target, tid, "stat");
    if (!stat)
        return false;
    int64_t ticks = stat_number(stat, STAT_USER_TIME) + stat_number(stat, STAT_SYSTEM_TIME);
    *sched = (struct sched){
        .cpu = ticks * (SECOND / sysconf(_SC_CLK_TCK)),
        .runnable = *stat_field(stat, STAT_STATE) == 'R',
        .stopped = g_ascii_toupper(*stat_field(stat, STAT_STATE)) == 'T',
        .traced = *stat_field(stat, STAT_STATE) == 't',
        .low_priority = stat_number(stat, STAT_POLICY) == SCHED_IDLE ||
                        stat_number(stat, STAT_NICE) >= LOW_NICE,
    };

    read_times(target, tid, sched);
    return true;
}

bool sched_update(const struct target *target, pid_t tid, struct sched *sched)
{
    struct sched now = *sched;
    if (!sched->runnable && sched->turns && read_times(target, tid, &now) &&
        now.turns == sched->turns && now.cpu == sched->cpu && !sched->stopped)
        return true;
    return sched_read(target, tid, sched);
}

/* From a CPU's line, after its number: user, nice, system, idle, and idle while I/O is awaited. */
static int64_t idle_ticks(char *times)
{
    int64_t ticks[5];
    for (size_t i = 0; i < G_N_ELEMENTS(ticks); i++)
        ticks[i] = strtoll(times, &times, 10);
    return ticks[3] + ticks[4];
}

nanos sched_idle_time(const struct target *target)
{
    cpu_set_t allowed;
    g_autofree char *stat = file_read(AT_FDCWD, "/proc/stat", MAX_MACHINE_STAT);
    if (!stat || sched_getaffinity(target->pid, sizeof allowed, &allowed) != 0)
        return -1;
    int64_t ticks = 0;
    int found = 0;
    for (char *at = stat; (at = strstr(at, "\ncpu"));) {
        size_t cpu = strtoul(at + strlen("\ncpu"), &at, 10);
        if (CPU_ISSET(cpu, &allowed)) {
            ticks += idle_ticks(at);
            found++;
        }
    }
    return found == CPU_COUNT(&allowed) ? ticks * (SECOND / sysconf(_SC_CLK_TCK)) : -1;
}

pid_t sched_outer_tid(const struct target *target, pid_t inner_tid)
{
    if (target_inner_tid(target, inner_tid) == inner_tid)
        return inner_tid;

    /* Threads are listed oldest first, and the VM's own are among the oldest or the newest. */
    g_autoptr(GArray) tids = target_threads(target);
    for (guint i = 0; tids && i < tids->len; i++) {
        pid_t tid = g_array_index(tids, pid_t, i % 2 ? tids->len - 1 - i / 2 : i / 2);
        if (target_inner_tid(target, tid) == inner_tid)
            return tid;
    }
    return 0;
}

long sched_busy_cpus(void)
{
    g_autofree char *loads = file_read(AT_FDCWD, "/proc/loadavg", 256);
    g_auto(GStrv) words = g_strsplit(loads ?: "", " ", 0);
    long runnable = g_strv_length(words) > 3 ? strtol(words[3], NULL, 10) : 1;
    return MIN(runnable - 1, sysconf(_SC_NPROCESSORS_ONLN));
}
