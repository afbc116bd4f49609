// SPDX-License-Identifier: MIT
#include "target/tracee.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "base/file.h"

bool tracee_check_untraced(const struct target *target, const char *status, GError **error)
{
    long tracer = strtol(file_field(status, "TracerPid:") ?: "0", NULL, 10);
    return !tracer || fail(error, "a debugger (pid %ld) is attached to process %d; detach it first",
                           tracer, target->pid);
}

/* EPERM stands for a thread that is exiting, one that is traced, and a lack of privilege. */
static bool explain_refusal(const struct target *target, pid_t tid, GError **error)
{
    g_autofree char *status = target_thread_file(target, tid, "status");
    if (!status || strchr("ZX", *(file_field(status, "State:") ?: "?")))
        return true;
    return tracee_check_untraced(target, status, error) &&
           fail(error, "not permitted to stop process %d; see `jitctl check %d`", target->pid,
                target->pid);
}

bool tracee_seize(struct tracee *tracee, const struct target *target, pid_t tid, GError **error)
{
    *tracee = (struct tracee){.tid = tid, .state = TRACEE_GONE};
    /* No options: PTRACE_O_EXITKILL would let jitctl's death kill the target. */
    if (ptrace(PTRACE_SEIZE, tid, NULL, NULL) < 0)
        return errno == ESRCH || explain_refusal(target, tid, error);

    /* Since the listing, the id may have passed to a thread of another process. */
    if (tgkill(target->pid, tid, 0) < 0 && errno == ESRCH)
        return fail_as(error, ERROR_BUSY, "the threads of process %d changed", target->pid);
    tracee->state = TRACEE_RUNNING;
    ptrace(PTRACE_INTERRUPT, tid, NULL, NULL);
    return true;
}

void tracee_poll(struct tracee *tracee, const struct target *target)
{
    if (tracee->state != TRACEE_RUNNING)
        return;
    /* WNOWAIT leaves a pending signal with the kernel, which delivers it even if jitctl dies. */
    siginfo_t info = {0};
    if (waitid(P_PID, tracee->tid, &info, WSTOPPED | WEXITED | WNOHANG | WNOWAIT | __WALL) < 0) {
        tracee->state = errno == ECHILD ? TRACEE_GONE : TRACEE_RUNNING;
    } else if (info.si_pid && info.si_code == CLD_TRAPPED) {
        bool is_event = info.si_status >> 8;
        tracee->state = TRACEE_STOPPED;
        tracee->signal = is_event ? 0 : info.si_status;
    } else if (info.si_pid) {
        /* It counts as a thread until its tracer reaps it. The leader's status is its parent's. */
        if (tracee->tid != target->pid)
            waitid(P_PID, tracee->tid, &info, WEXITED | WNOHANG | __WALL);
        tracee->state = TRACEE_GONE;
    }
}

void tracee_release(struct tracee *tracee, const struct target *target)
{
    tracee_poll(tracee, target);
    if (tracee->state != TRACEE_STOPPED)
        return;
    ptrace(PTRACE_DETACH, tracee->tid, NULL, GINT_TO_POINTER(tracee->signal));
    tracee->state = TRACEE_GONE;
}
