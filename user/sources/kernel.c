// SPDX-License-Identifier: MIT
#include "sources/kernel.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/capability.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "base/privilege.h"
#include "sources/kallsyms.h"

/* The same on every kernel. */
#define INITIAL_USER_NAMESPACE 0xEFFFFFFDU

enum {
    MOST_FILES_PER_CPU = 4, /* for the breakpoints of a trace */
    SPARE_FILES = 64,
};

G_GNUC_PRINTF(2, 0)
static int print_debug(enum libbpf_print_level level, const char *format, va_list arguments)
{
    bool shown = level != LIBBPF_DEBUG && g_getenv("JITCTL_DEBUG");
    return shown ? vfprintf(stderr, format, arguments) : 0;
}

static void set_printer(void)
{
    libbpf_set_print(print_debug);
}

void kernel_quiet_libbpf(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, set_printer);
}

bool kernel_capable(int capability)
{
    cap_t held = cap_get_proc();
    cap_flag_value_t value = CAP_CLEAR;
    cap_get_flag(held, capability, CAP_EFFECTIVE, &value);
    cap_free(held);
    return value == CAP_SET;
}

static uint32_t namespace_inode(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 ? (uint32_t)status.st_ino : 0;
}

uint32_t kernel_pid_namespace(void)
{
    return namespace_inode("/proc/self/ns/pid");
}

const char *kernel_lockdown(void)
{
    g_autofree char *modes = file_read(AT_FDCWD, "/sys/kernel/security/lockdown", 256);
    if (modes && strstr(modes, "[confidentiality]"))
        return "confidentiality";
    return modes && strstr(modes, "[integrity]") ? "integrity" : NULL;
}

/* A distribution that brought the fault to an older kernel had to export this for it. */
static void *look_for_backport(G_GNUC_UNUSED void *unused)
{
    return GINT_TO_POINTER(kallsyms_may_export("find_vmap_area"));
}

bool kernel_copy_can_deadlock(void)
{
    static GOnce backport = G_ONCE_INIT;
    struct utsname system;
    uname(&system);
    /* Debian's release may end in .0 whatever the true one is. */
    const char *debian = strstr(system.version, "Debian ");
    const char *release = debian ? debian + strlen("Debian ") : system.release;
    if (strverscmp(release, "5.19") < 0)
        return g_once(&backport, look_for_backport, NULL) != NULL;
    return strverscmp(release, "6.1.36") < 0 ||
           (strverscmp(release, "6.2") >= 0 && strverscmp(release, "6.3.10") < 0);
}

bool kernel_bpf_is_unwanted(void)
{
    return g_strcmp0(g_getenv("JITCTL_SAMPLER"), "perf") == 0;
}

const char *kernel_bpf_obstacle(void)
{
    uint32_t users = namespace_inode("/proc/self/ns/user");
    if (users && users != INITIAL_USER_NAMESPACE)
        return "jitctl is in a user namespace, where BPF is not allowed; run it on the host, or in "
               "a container that shares the host's users";
    if (!kernel_capable(CAP_SYS_ADMIN) && !(kernel_capable(CAP_BPF) && kernel_capable(CAP_PERFMON)))
        return "jitctl lacks CAP_BPF or CAP_PERFMON; run it as root, or grant both";
    if (g_strcmp0(kernel_lockdown(), "confidentiality") == 0)
        return "the kernel's lockdown forbids BPF to read its memory; boot with lockdown=integrity";
    if (access("/sys/kernel/btf/vmlinux", R_OK) != 0)
        return "/sys/kernel/btf/vmlinux is missing; mount /sys, or boot a kernel built with "
               "CONFIG_DEBUG_INFO_BTF";
    return NULL;
}

static const char *likely_obstacle(int code)
{
    if ((code == EPERM || code == ENOSYS) && prctl(PR_GET_SECCOMP) > 0)
        return "a seccomp filter may forbid it; allow bpf and perf_event_open, which under Podman "
               "takes CAP_SYS_ADMIN";
    if (code == EACCES && privilege_events_need_admin() && !kernel_capable(CAP_SYS_ADMIN))
        return "kernel.perf_event_paranoid is above 2; set it to 2, or grant CAP_SYS_ADMIN";
    if (code == EPERM || code == EACCES)
        return "the kernel denied it; look for SELinux or AppArmor in the audit log";
    if (code == ENOMEM)
        return "there is too little memory; raise jitctl's memory limit";
    if (code == ENFILE)
        return "too many files are open on this host; raise fs.file-max";
    return "this kernel lacks a BPF or perf feature, or its verifier refused the program; "
           "JITCTL_DEBUG=1 shows which";
}

static bool has_files(long per_cpu)
{
    return sysconf(_SC_OPEN_MAX) >= SPARE_FILES + per_cpu * MAX(libbpf_num_possible_cpus(), 1);
}

static bool too_few_files(const char *job, GError **error)
{
    long limit = sysconf(_SC_OPEN_MAX), cpus = MAX(libbpf_num_possible_cpus(), 1);
    return fail(error,
                "cannot start %s: jitctl may open only %ld files; raise the hard limit with "
                "`ulimit -n %ld`",
                job, limit, limit + SPARE_FILES + MOST_FILES_PER_CPU * cpus);
}

bool kernel_refused(const char *job, int code, GError **error)
{
    /* When one of libbpf's probes runs out of files, it blames the kernel with another code. */
    const char *obstacle = kernel_bpf_obstacle();
    if (code == EMFILE || (!obstacle && !has_files(0)))
        return too_few_files(job, error);
    /* Before Linux 5.11 a large map exceeds RLIMIT_MEMLOCK, and that is EPERM too. */
    if (!obstacle && libbpf_probe_bpf_map_type(BPF_MAP_TYPE_ARRAY, NULL) == 1 &&
        libbpf_probe_bpf_map_type(BPF_MAP_TYPE_TASK_STORAGE, NULL) == 0)
        obstacle = "this kernel's BPF is too old; use Linux 5.15 or later";
    return fail(error, "cannot start %s: %s", job, obstacle ?: likely_obstacle(code));
}

const char *kernel_cause(const GError *refusal)
{
    const char *colon = strstr(refusal->message, ": ");
    return colon ? colon + strlen(": ") : refusal->message;
}

bool kernel_allows_events(bool in_kernel)
{
    struct perf_event_attr attributes = {.type = PERF_TYPE_SOFTWARE, .exclude_kernel = !in_kernel};
    int event = kernel_open_event(attributes, 0, -1, -1);
    return event >= 0 && close(event) == 0;
}

bool kernel_refused_events(int code, GError **error)
{
    if (code == EMFILE)
        return too_few_files("sampling", error);
    const char *obstacle = likely_obstacle(code);
    if (code == ENOSYS && prctl(PR_GET_SECCOMP) <= 0)
        obstacle = "this kernel has no perf events; boot one built with CONFIG_PERF_EVENTS";
    else if (code == EPERM && kernel_allows_events(false))
        obstacle = "this user may lock too little memory; raise `ulimit -l`";
    else if (code == EACCES && kernel_allows_events(false))
        obstacle = "jitctl lacks CAP_PERFMON for another user's process; run it as root";
    return fail(error, "cannot start sampling: %s", obstacle);
}

int kernel_count_cpus(const char *job, int files_per_cpu, GError **error)
{
    if (!has_files(files_per_cpu))
        return too_few_files(job, error);
    int count = libbpf_num_possible_cpus();
    return count > 0 ? count : fail(error, "cannot list the CPUs; mount /sys");
}

int kernel_open_event(struct perf_event_attr attributes, pid_t tid, int cpu, int program)
{
    return kernel_open_member(attributes, tid, cpu, program, -1);
}

int kernel_open_member(struct perf_event_attr attributes, pid_t tid, int cpu, int program,
                       int leader)
{
    attributes.size = sizeof attributes;
    attributes.disabled = leader < 0;
    int event =
        (int)syscall(SYS_perf_event_open, &attributes, tid, cpu, leader, PERF_FLAG_FD_CLOEXEC);
    if (event >= 0 && program >= 0 && ioctl(event, PERF_EVENT_IOC_SET_BPF, program) < 0) {
        int code = errno;
        close(event);
        errno = code;
        return -1;
    }
    return event;
}

int kernel_iterate(int program, pid_t pid, pid_t tid)
{
    /* The union starts with the two ids, which older headers have no names for. */
    union bpf_iter_link_info thread;
    memset(&thread, 0, sizeof thread); /* an initialiser need not clear the rest of a union */
    memcpy(&thread, (pid_t[]){tid, pid}, 2 * sizeof tid);
    LIBBPF_OPTS(bpf_link_create_opts, options, .iter_info = &thread,
                .iter_info_len = sizeof thread);
    return bpf_link_create(program, 0, BPF_TRACE_ITER, &options);
}

void kernel_run_iterator(int link)
{
    auto_close int run = bpf_iter_create(link);
    char nothing;
    while (run >= 0 && read(run, &nothing, 1) < 0 && (errno == EAGAIN || errno == EINTR)) {
    }
}

bool kernel_iterates_one_thread(void)
{
    struct utsname system;
    uname(&system);
    return strverscmp(system.release, "6.1") >= 0;
}
