// SPDX-License-Identifier: MIT
#include "base/suspend.h"

#include <glib.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>

static const int signals[] = {SIGTSTP, SIGTTIN, SIGTTOU};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static unsigned depth;
static struct sigaction before[G_N_ELEMENTS(signals)];
static atomic_int deferred;

/* Blocking would not do: any thread that has the signal unblocked stops them all. */
static void defer(int signal_number)
{
    atomic_store_explicit(&deferred, signal_number, memory_order_relaxed);
}

void suspend_defer(void)
{
    pthread_mutex_lock(&lock);
    struct sigaction action = {.sa_handler = defer, .sa_flags = SA_RESTART};
    for (size_t i = 0; depth == 0 && i < G_N_ELEMENTS(signals); i++)
        sigaction(signals[i], &action, &before[i]);
    depth++;
    pthread_mutex_unlock(&lock);
}

void suspend_allow(void)
{
    pthread_mutex_lock(&lock);
    if (--depth == 0) {
        for (size_t i = 0; i < G_N_ELEMENTS(signals); i++)
            sigaction(signals[i], &before[i], NULL);
        int signal_number = atomic_exchange_explicit(&deferred, 0, memory_order_relaxed);
        if (signal_number)
            raise(signal_number);
    }
    pthread_mutex_unlock(&lock);
}
