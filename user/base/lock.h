// SPDX-License-Identifier: MIT
/* `HOLD(&mutex);` keeps a mutex locked until the end of its scope. */
#pragma once

#include <pthread.h>

static inline void release_held(pthread_mutex_t *const *mutex)
{
    pthread_mutex_unlock(*mutex);
}

#define HOLD(mutex)                                                                                \
    __attribute__((cleanup(release_held), unused)) __typeof__(pthread_mutex_t *) held_ =           \
        (pthread_mutex_lock(mutex), mutex)
