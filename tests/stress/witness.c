// SPDX-License-Identifier: MIT
/*
 * Preloaded into a JVM, this does two things that Java cannot. It counts each SIGRTMIN + 1, a
 * signal that is queued and never merged. And a thread that gets SIGRTMIN + 2 waits in vfork, where
 * it cannot be stopped, until the test kills the child.
 *
 * The count is the first eight bytes of the file that WITNESS names.
 */
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static atomic_ulong *received;

static void count(int signal_number)
{
    (void)signal_number;
    atomic_fetch_add_explicit(received, 1, memory_order_relaxed);
}

static int wait_to_be_killed(void *unused)
{
    (void)unused;
    return (int)syscall(SYS_ppoll, NULL, 0, NULL, NULL, 0);
}

static void wait_in_vfork(int signal_number)
{
    (void)signal_number;
    static _Alignas(16) char stack[1 << 16];
    int saved = errno;
    int flags = CLONE_VM | CLONE_VFORK | SIGCHLD;
    waitpid(clone(wait_to_be_killed, stack + sizeof stack, flags, NULL), NULL, 0);
    errno = saved;
}

__attribute__((constructor)) static void install(void)
{
    int file = open(getenv("WITNESS") ?: "", O_RDWR | O_CLOEXEC);
    received = mmap(NULL, sizeof *received, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (received == MAP_FAILED)
        abort();
    close(file);
    sigaction(SIGRTMIN + 1, &(struct sigaction){.sa_handler = count, .sa_flags = SA_RESTART}, NULL);
    sigaction(SIGRTMIN + 2, &(struct sigaction){.sa_handler = wait_in_vfork}, NULL);
}
