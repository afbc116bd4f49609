// SPDX-License-Identifier: MIT
/* A thread that has had no CPU since the last dump has the same stack, and costs little to read. */
#pragma once

#include "observe/dumped.h"
#include "observe/tasks.h"

typedef struct resting Resting;

/* Borrows the last dump. NULL if its threads cannot be read. */
struct resting *resting_open(const struct dump *last);
void resting_close(struct resting *resting);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Resting, resting_close)

/* The thread as of the last dump, if it has not run and waits as before, for no lock; else NULL. */
const struct dumped_thread *resting_find(struct resting *resting, const struct thread_ref *ref,
                                         const struct task *task, struct thread_status *status);
