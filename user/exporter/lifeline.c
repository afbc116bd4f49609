// SPDX-License-Identifier: MIT
#include "exporter/lifeline.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/syscall.h>

#include "base/cleanup.h"
#include "base/interrupt.h"
#include "base/log.h"

bool lifeline_open(struct lifeline *life, pid_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d", pid);
    *life = (struct lifeline){(int)syscall(SYS_pidfd_open, pid, 0), -1};
    if (life->pidfd < 0 && (errno == ENOSYS || errno == EPERM))
        life->proc = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (life->pidfd >= 0 || life->proc >= 0)
        return true;
    if (errno != ESRCH && errno != EINVAL && errno != ENOENT)
        log_warning("cannot follow process %d: %s", pid, g_strerror(errno));
    return false;
}

void lifeline_close(struct lifeline *life)
{
    close_if_open(&life->pidfd);
    close_if_open(&life->proc);
}

bool lifeline_rest(const struct lifeline *life, nanos until)
{
    if (life->pidfd >= 0)
        return interrupt_wait(life->pidfd, POLLIN, until);
    while (interrupt_wait(-1, 0, MIN(until, clock_now() + SECOND)) &&
           faccessat(life->proc, "stat", F_OK, 0) == 0) {
        if (clock_now() >= until)
            return true;
    }
    return false;
}
