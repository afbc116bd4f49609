// SPDX-License-Identifier: MIT
#pragma once

#include <linux/sched.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

/* By clone3, since the order of clone's arguments differs between ISAs. */
static inline pid_t fork_into(unsigned long namespaces)
{
    struct clone_args arguments = {.flags = namespaces, .exit_signal = SIGCHLD};
    return (pid_t)syscall(SYS_clone3, &arguments, sizeof arguments);
}
