// SPDX-License-Identifier: MIT
/* Asks JVMs about their threads by the kernel's ids. For one thread. */
#pragma once

#include "runtime/threads.h"

struct readers;

struct readers *readers_new(void);
void readers_free(struct readers *readers);

/* False if the thread is none of Java's, or the VM cannot say. */
bool readers_status(struct readers *readers, const struct runtime *runtime, pid_t inner_tid,
                    struct thread_status *status);

/* Call it before a process's runtime is closed. */
void readers_forget(struct readers *readers, pid_t pid);
