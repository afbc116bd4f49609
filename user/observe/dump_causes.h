// SPDX-License-Identifier: MIT
/* What a thread's frames add to the state that the VM gives it. */
#pragma once

#include "observe/dumped.h"

/* Whether a thread that waits on another's object does so in Thread.join. */
bool is_joining(const struct dumped_thread *thread);

/* For a mounted virtual thread. */
enum pin pin_of(const struct dumped_thread *thread, bool monitors_pin);

/* A virtual thread parks in order to sleep, and to wait for a socket. */
void refine_state(struct dumped_thread *thread);
