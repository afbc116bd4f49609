// SPDX-License-Identifier: MIT
/* Ending early but cleanly on SIGINT, SIGTERM, SIGHUP or SIGPIPE. Thread-safe. */
#pragma once

#include <poll.h>

#include "base/clock.h"

/* From now on those signals only ask for the end. Call it once, before starting threads. */
void interrupt_catch(void);

bool interrupt_requested(void);

/* Readable from the first such signal on, for poll; -1 before interrupt_catch. Never read it. */
int interrupt_fd(void);

/* Sleeps. False if the end was asked for before or meanwhile. */
bool interrupt_sleep(nanos duration);

/* Sleeps until the instant. False if the end was asked for, or poll's `events` came on `fd`. */
bool interrupt_wait(int fd, short events, nanos until);
