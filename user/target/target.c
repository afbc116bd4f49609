// SPDX-License-Identifier: MIT
#include "target/target.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <time.h>

#include "base/cleanup.h"
#include "base/file.h"

enum {
    FILE_LIMIT = 64 << 20,
    NULL_PAGE_END = 4096,
    STAT_STATE = 3,
    STAT_FLAGS = 9,
    STAT_START_TIME = 22
};
enum {
    PF_EXITING = 0x4
};

static bool read_once(pid_t pid, taddr address, void *buffer, size_t size)
{
    struct iovec local = {buffer, size};
    struct iovec remote = {GSIZE_TO_POINTER(address), size};
    errno = EFAULT; /* as for a read that is cut short */
    return process_vm_readv(pid, &local, 1, &remote, 1, 0) == (ssize_t)size;
}

/* EFAULT also stands for a page that is being mapped anew or brought in, so a second try tells. */
static bool read_live(struct memory *memory, taddr address, void *buffer, size_t size)
{
    struct target *target = (struct target *)memory;
    if (address < NULL_PAGE_END)
        return false;
    if (read_once(target->pid, address, buffer, size))
        return true;
    if (errno == EFAULT && read_once(target->pid, address, buffer, size)) {
        target->read_twice = true;
        return true;
    }
    target->read_faults += errno != EFAULT;
    return false;
}

/* The second field is the name, which may hold any character. */
const char *stat_field(const char *stat, int number)
{
    const char *at = strrchr(stat, ')');
    for (int field = 2; at && field < number; field++)
        at = strchr(at + 1, ' ');
    return at ? at + 1 : "";
}

pid_t status_inner_id(const char *status)
{
    const char *at = file_field(status, "NSpid:") ?: file_field(status, "Pid:");
    pid_t id = 0;
    while (at && g_ascii_isdigit(*at)) {
        char *end;
        id = (pid_t)strtol(at, &end, 10);
        at = end + strspn(end, " \t");
    }
    return id;
}

/* The kernel adds the offset of the reader's time namespace to every start time that it shows. */
static int64_t own_boot_offset_ticks(void)
{
    g_autofree char *offsets = file_read(AT_FDCWD, "/proc/self/timens_offsets", FILE_LIMIT);
    const char *seconds = offsets ? file_field(offsets, "boottime") : NULL;
    return seconds ? strtoll(seconds, NULL, 10) * sysconf(_SC_CLK_TCK) : 0;
}

static bool identify(struct target *target, GError **error)
{
    g_autofree char *stat = target_file(target, "stat");
    g_autofree char *status = target_file(target, "status");
    if (!stat || !status || !target_alive(target))
        return fail_as(error, ERROR_GONE, "process %d has exited", target->pid);

    pid_t leader = (pid_t)strtol(file_field(status, "Tgid:") ?: "0", NULL, 10);
    if (leader != target->pid)
        return fail(error, "%d is a thread; give its process, %d", target->pid, leader);

    struct stat namespace;
    if (fstatat(target->proc, "ns/pid", &namespace, 0) < 0)
        return target_check_alive(target, error) &&
               fail(error,
                    "not permitted to look into process %d; run as root, or see `jitctl "
                    "check %d`",
                    target->pid, target->pid);

    target->pid_namespace = namespace.st_ino;
    target->inner_pid = status_inner_id(status);
    target->start_ticks =
        strtoull(stat_field(stat, STAT_START_TIME), NULL, 10) - own_boot_offset_ticks();
    return true;
}

/* System calls take ids in jitctl's pid namespace, so /proc must show that one. */
static bool check_proc(GError **error)
{
    g_autofree char *self = g_file_read_link("/proc/self", NULL);
    if (self && strtol(self, NULL, 10) == getpid())
        return true;
    return fail(error, "/proc does not show jitctl's pid namespace; mount one that does");
}

struct target *target_open(pid_t pid, GError **error)
{
    if (!check_proc(error))
        return NULL;

    g_autofree char *path = g_strdup_printf("/proc/%d", pid);
    g_autoptr(Target) target = g_new0(struct target, 1);
    target->memory.read = read_live;
    target->pid = pid;
    target->proc = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (target->proc < 0 && errno == ENOENT)
        g_set_error(error, JITCTL_ERROR, ERROR_GONE,
                    "no such process: %d; `jitctl ps` lists the JVMs", pid);
    else if (target->proc < 0)
        g_set_error(error, JITCTL_ERROR, ERROR_FAILED, "cannot open %s: %s; see `jitctl check`",
                    path, g_strerror(errno));
    else if (identify(target, error))
        return g_steal_pointer(&target);
    return NULL;
}

void target_close(struct target *target)
{
    if (!target)
        return;
    close_if_open(&target->proc);
    g_free(target);
}

bool target_alive(const struct target *target)
{
    /* The process's own stat sums over its threads, which is slow when they are many. */
    g_autofree char *stat = target_thread_file(target, target->pid, "stat");
    if (!stat) /* jitctl's own want of files or memory says nothing of the process */
        return errno == EMFILE || errno == ENFILE || errno == ENOMEM;
    return !strchr("ZX", *stat_field(stat, STAT_STATE)) &&
           !(strtoul(stat_field(stat, STAT_FLAGS), NULL, 10) & PF_EXITING);
}

bool target_check_alive(const struct target *target, GError **error)
{
    return target_alive(target) || fail_as(error, ERROR_GONE, "process %d has exited", target->pid);
}

nanos target_cpu_time(const struct target *target)
{
    clockid_t clock;
    struct timespec time;
    if (clock_getcpuclockid(target->pid, &clock) != 0 || clock_gettime(clock, &time) != 0 ||
        faccessat(target->proc, "stat", F_OK, 0) != 0)
        return -1;
    return time.tv_sec * SECOND + time.tv_nsec;
}

nanos target_age(const struct target *target)
{
    return clock_read(CLOCK_BOOTTIME) -
           (nanos)target->start_ticks * (SECOND / sysconf(_SC_CLK_TCK));
}

char *target_file(const struct target *target, const char *name)
{
    return file_read(target->proc, name, FILE_LIMIT);
}

static GArray *numbered_entries(int parent, const char *name)
{
    int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    g_autoptr(DIR) directory = fd < 0 ? NULL : fdopendir(fd);
    if (!directory) {
        close_if_open(&fd);
        return NULL;
    }
    GArray *ids = g_array_new(FALSE, FALSE, sizeof(pid_t));
    for (const struct dirent *entry; (entry = readdir(directory));) {
        pid_t id = (pid_t)strtol(entry->d_name, NULL, 10);
        if (id > 0)
            g_array_append_val(ids, id);
    }
    return ids;
}

GArray *target_threads(const struct target *target)
{
    return numbered_entries(target->proc, "task");
}

char *target_thread_file(const struct target *target, pid_t tid, const char *name)
{
    g_autofree char *path = g_strdup_printf("task/%d/%s", tid, name);
    return target_file(target, path);
}

pid_t target_inner_tid(const struct target *target, pid_t tid)
{
    g_autofree char *status = target_thread_file(target, tid, "status");
    return status ? status_inner_id(status) : 0;
}

GArray *target_all_pids(void)
{
    return numbered_entries(AT_FDCWD, "/proc") ?: g_array_new(FALSE, FALSE, sizeof(pid_t));
}

char *target_boot_id(void)
{
    char *id = file_read(AT_FDCWD, "/proc/sys/kernel/random/boot_id", 64);
    return id ? g_strchomp(id) : NULL;
}
