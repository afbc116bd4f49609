// SPDX-License-Identifier: MIT
#include "base/interrupt.h"

#include <errno.h>

#include <signal.h>
#include <stdatomic.h>
#include <sys/eventfd.h>

static atomic_bool requested;
static int event = -1;

static void on_signal(int signal_number)
{
    (void)signal_number;
    int saved = errno;
    atomic_store_explicit(&requested, true, memory_order_relaxed);
    eventfd_write(event, 1);
    errno = saved;
}

void interrupt_catch(void)
{
    static const int signals[] = {SIGINT, SIGTERM, SIGHUP, SIGPIPE};
    event = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESTART};
    for (size_t i = 0; i < G_N_ELEMENTS(signals); i++) {
        struct sigaction before;
        sigaction(signals[i], NULL, &before);
        bool under_nohup = signals[i] == SIGHUP && before.sa_handler == SIG_IGN;
        if (!under_nohup)
            sigaction(signals[i], &action, NULL);
    }
}

bool interrupt_requested(void)
{
    return atomic_load_explicit(&requested, memory_order_relaxed);
}

int interrupt_fd(void)
{
    return event;
}

bool interrupt_wait(int fd, short events, nanos until)
{
    struct pollfd ends[] = {{fd, events, 0}, {event, POLLIN, 0}};
    int ready;
    do {
        nanos left = MAX(until - clock_now(), 0);
        ready =
            ppoll(ends, G_N_ELEMENTS(ends), &(struct timespec){left / SECOND, left % SECOND}, NULL);
    } while (ready < 0 && errno == EINTR);
    return ready <= 0 && !interrupt_requested();
}

bool interrupt_sleep(nanos duration)
{
    return interrupt_wait(-1, 0, clock_now() + duration);
}
