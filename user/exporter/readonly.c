// SPDX-License-Identifier: MIT
#include "exporter/readonly.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "isa/host.h"

#define LOAD(member) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, member))
#define DENY BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM)
#define DENY_IF(test, value) BPF_JUMP(BPF_JMP | (test) | BPF_K, value, 0, 1), DENY
#define DENY_UNLESS(test, value) BPF_JUMP(BPF_JMP | (test) | BPF_K, value, 1, 0), DENY

bool readonly_enter(GError **error)
{
    /* The 32-bit ABIs have other numbers for the same calls, so they are denied whole. */
    struct sock_filter filter[] = {
        LOAD(arch),
        DENY_UNLESS(BPF_JEQ, SYSTEM_CALL_ABI),
        LOAD(nr),
        DENY_IF(BPF_JGE, SYSTEM_CALL_LIMIT),
        DENY_IF(BPF_JEQ, SYS_ptrace),
        DENY_IF(BPF_JEQ, SYS_process_vm_writev),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog program = {G_N_ELEMENTS(filter), filter};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
        syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, &program) != 0)
        return fail(error,
                    "cannot install the seccomp filter (%s); the exporter needs a kernel with "
                    "CONFIG_SECCOMP_FILTER, and a container that allows the seccomp call",
                    g_strerror(errno));
    return true;
}
