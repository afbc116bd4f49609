// SPDX-License-Identifier: MIT
/*
 * Preloaded into jitctl, this holds it just before a chosen system call, so that a test can act at
 * an exact point. The test listens on the socket that TRIPWIRE names.
 *
 * An order, "POINT N", means: run until POINT is reached for the Nth time from now. There the
 * thread answers with a number and waits for the next order. Once the test hangs up, nothing waits.
 *
 *   seize, interrupt, detach   the ptrace requests; the answer is the thread's id
 *   write                      each piece of a process_vm_writev; the answer is its address
 *   rename                     the replacement of the journal
 *
 * jitctl makes these calls from one thread at a time.
 */
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/un.h>
#include <unistd.h>

static int test;
static char point[32];
static unsigned long countdown; /* 0 if there is no order */

static void take_order(void)
{
    memset(point, 0, sizeof point);
    char *blank = recv(test, point, sizeof point - 1, 0) > 0 ? strchr(point, ' ') : NULL;
    countdown = blank ? strtoul(blank, NULL, 10) : 0;
    if (blank)
        *blank = '\0';
}

__attribute__((constructor)) static void connect_to_test(void)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "%s", getenv("TRIPWIRE") ?: "");
    test = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    if (test < 0 || connect(test, (struct sockaddr *)&address, sizeof address) < 0)
        abort();
    take_order();
}

static bool trips(const char *name)
{
    return countdown > 0 && strcmp(name, point) == 0 && --countdown == 0;
}

static void hold(unsigned long answer)
{
    char text[24];
    send(test, text, (size_t)snprintf(text, sizeof text, "%lu", answer), MSG_NOSIGNAL);
    take_order();
}

long ptrace(enum __ptrace_request request, ...)
{
    va_list arguments;
    va_start(arguments, request);
    pid_t tid = va_arg(arguments, pid_t);
    void *address = va_arg(arguments, void *);
    void *data = va_arg(arguments, void *);
    va_end(arguments);
    if ((request == PTRACE_SEIZE && trips("seize")) ||
        (request == PTRACE_INTERRUPT && trips("interrupt")) ||
        (request == PTRACE_DETACH && trips("detach")))
        hold((unsigned long)tid);
    return syscall(SYS_ptrace, request, tid, address, data);
}

/* The pieces before the chosen one are written first, as if the call had been cut short there. */
/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's are reserved */
ssize_t process_vm_writev(pid_t pid, const struct iovec *local, unsigned long local_count,
                          const struct iovec *remote, unsigned long remote_count,
                          unsigned long flags)
{
    for (unsigned long i = 0; i < remote_count; i++) {
        if (trips("write")) {
            syscall(SYS_process_vm_writev, pid, local, i, remote, i, flags);
            hold((unsigned long)remote[i].iov_base);
        }
    }
    return syscall(SYS_process_vm_writev, pid, local, local_count, remote, remote_count, flags);
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): likewise */
int renameat(int from_directory, const char *from, int to_directory, const char *to)
{
    if (trips("rename"))
        hold(0);
    return (int)syscall(SYS_renameat2, from_directory, from, to_directory, to, 0);
}
