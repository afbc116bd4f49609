// SPDX-License-Identifier: MIT
#include "check/access.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <linux/capability.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/file.h"
#include "sources/kernel.h"

enum {
    FILE_LIMIT = 4096,
    YAMA_NO_ATTACH = 3
};

static int number_in(const char *path)
{
    g_autofree char *text = file_read(AT_FDCWD, path, FILE_LIMIT);
    return text ? (int)strtol(text, NULL, 10) : 0;
}

/* No process has the id 0, so only a filter gives another error. */
static bool calls_are_filtered(void)
{
    char byte;
    struct iovec range = {&byte, 1};
    return (process_vm_readv(0, &range, 1, &range, 1, 0) < 0 && errno != ESRCH) ||
           (ptrace(PTRACE_SEIZE, 0, NULL, NULL) < 0 && errno != ESRCH);
}

struct access_facts access_read(pid_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/status", pid);
    struct stat target;
    struct access_facts facts = {
        .can_ptrace = kernel_capable(CAP_SYS_PTRACE),
        .same_user = stat(path, &target) == 0 && target.st_uid == getuid(),
        .filtered = calls_are_filtered(),
        .yama_scope = number_in("/proc/sys/kernel/yama/ptrace_scope"),
        .selinux_enforcing = number_in("/sys/fs/selinux/enforce"),
        .selinux_denies_ptrace = number_in("/sys/fs/selinux/booleans/deny_ptrace"),
    };
    g_autofree char *profile = file_read(AT_FDCWD, "/proc/self/attr/apparmor/current", FILE_LIMIT);
    char *mode = profile ? g_strrstr(profile, " (enforce)") : NULL;
    if (mode) {
        *mode = '\0';
        g_strlcpy(facts.apparmor_profile, profile, sizeof facts.apparmor_profile);
    }
    return facts;
}

char *access_obstacle(const struct access_facts *facts)
{
    if (facts->filtered)
        return g_strdup("a seccomp filter on jitctl forbids ptrace or process_vm_readv; allow "
                        "them, or run its container without a seccomp profile");
    if (facts->yama_scope >= YAMA_NO_ATTACH)
        return g_strdup("Yama forbids it to every process (kernel.yama.ptrace_scope is 3); set "
                        "that to 2 or less in /etc/sysctl.d, and reboot");
    if (facts->selinux_enforcing && facts->selinux_denies_ptrace)
        return g_strdup("SELinux forbids it to every process; run `setsebool deny_ptrace off`");
    if (!facts->can_ptrace && !facts->same_user)
        return g_strdup("jitctl lacks CAP_SYS_PTRACE; run it as root, or grant that");
    if (!facts->can_ptrace && facts->yama_scope > 0)
        return g_strdup_printf("Yama asks for CAP_SYS_PTRACE (kernel.yama.ptrace_scope is %d); run "
                               "jitctl as root, or grant that",
                               facts->yama_scope);
    return NULL;
}

char *access_suspect(const struct access_facts *facts)
{
    if (!facts->can_ptrace)
        return g_strdup(
            "without CAP_SYS_PTRACE, a process that has capabilities or other groups is "
            "out of reach; run jitctl as root, or grant that");
    if (*facts->apparmor_profile)
        return g_strdup_printf("the AppArmor profile %s confines jitctl; give it `ptrace (read, "
                               "trace),` or run jitctl unconfined",
                               facts->apparmor_profile);
    if (facts->selinux_enforcing)
        return g_strdup("SELinux is enforcing; `ausearch -m avc -c jitctl` shows what it denied, "
                        "and a container needs the type spc_t");
    return NULL;
}
