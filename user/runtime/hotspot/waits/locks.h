// SPDX-License-Identifier: MIT
/* The locks of java.util.concurrent. */
#pragma once

#include "runtime/hotspot/waits/reader.h"

/* What the parked thread whose java.lang.Thread is `thread` waits for. */
void parked_wait(struct thread_reader *reader, taddr thread, struct wait *wait);
