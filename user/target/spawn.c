// SPDX-License-Identifier: MIT
#include "target/spawn.h"

#include <errno.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "base/descriptors.h"

/* Waits for the parent's word, and answers only if the exec fails. */
G_GNUC_NORETURN static void run_child(int parent, char *const *argv)
{
    int code;
    if (read(parent, &code, sizeof code) == sizeof code) {
        sigset_t none;
        sigemptyset(&none);
        sigprocmask(SIG_SETMASK, &none, NULL);
        descriptors_restore_limit();
        execvp(argv[0], argv);
        code = errno;
        send(parent, &code, sizeof code, MSG_NOSIGNAL);
    }
    _exit(127);
}

static bool cannot_run(const char *command, int code, GError **error)
{
    return fail(error, "cannot run '%s': %s; check the command after --", command,
                g_strerror(code));
}

bool spawn_hold(struct spawn *spawn, char *const *argv, GError **error)
{
    int ends[2] = {-1, -1};
    pid_t pid = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0 ? fork() : -1;
    int code = errno;
    if (pid == 0) {
        close(ends[0]);
        run_child(ends[1], argv);
    }
    close_if_open(&ends[1]);
    if (pid < 0)
        close_if_open(&ends[0]);
    *spawn = (struct spawn){pid, argv[0], ends[0]};
    return pid > 0 || cannot_run(argv[0], code, error);
}

bool spawn_release(struct spawn *spawn, GError **error)
{
    int code = 0;
    send(spawn->socket, &code, sizeof code, MSG_NOSIGNAL);
    if (TEMP_FAILURE_RETRY(read(spawn->socket, &code, sizeof code)) > 0) {
        spawn_abandon(spawn);
        return cannot_run(spawn->command, code, error);
    }
    close_if_open(&spawn->socket);
    return true;
}

void spawn_abandon(struct spawn *spawn)
{
    close_if_open(&spawn->socket);
    TEMP_FAILURE_RETRY(waitpid(spawn->pid, NULL, 0));
}

bool spawn_has_exited(pid_t child)
{
    siginfo_t info = {0};
    return waitid(P_PID, (id_t)child, &info, WEXITED | WNOHANG | WNOWAIT) < 0 || info.si_pid;
}
