// SPDX-License-Identifier: MIT
/* Why one process may not read or trace another. The kernel says only EPERM. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct access_facts {
    bool can_ptrace; /* jitctl has CAP_SYS_PTRACE */
    bool same_user;  /* as the target */
    bool filtered;   /* a seccomp filter refuses the call, whatever the target */
    int yama_scope;  /* 0 without Yama */
    bool selinux_enforcing, selinux_denies_ptrace;
    char apparmor_profile[128]; /* jitctl's, if it is enforced; else "" */
};

/* `pid` is the target, or 0 for any process of another user. */
struct access_facts access_read(pid_t pid);

/* What is certain to deny it, as "cause; remedy", or NULL. Free it with g_free. */
char *access_obstacle(const struct access_facts *facts);

/* What may deny it, depending on a policy that jitctl cannot read; likewise. */
char *access_suspect(const struct access_facts *facts);
