// SPDX-License-Identifier: MIT
/*
 * Time spent waiting for locks, and what their owners did meanwhile. A wait's stack shows whether
 * it is for a lock, so the time is right however short the waits are. The lock's class and owner
 * are read after each tick, once for all of its waiters. An owner's stack is believed only if that
 * thread held the lock both before and after it was caught.
 */
#pragma once

#include "sources/waits/waits.h"

struct locks;

/* Borrows both. */
struct locks *locks_new(struct source_host *host, struct waits *waits);
void locks_free(struct locks *locks); /* or NULL */

/* Call it right after a tick. It claims the ticks of the threads that now wait for a lock. */
void locks_look(struct locks *locks, nanos now);

/* For ticks that have passed unclaimed, and so have no owner. */
void locks_count(struct locks *locks, struct waiter *waiter, const struct sample *ticks);
