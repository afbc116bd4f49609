// SPDX-License-Identifier: MIT
/* Threads that wait for a class which another thread is initialising. */
#pragma once

#include "runtime/hotspot/waits/reader.h"

/* For a JavaThread that the VM itself has put to wait, on `monitor` unless that is 0. False if that
 * is for no class. */
bool initialiser_wait(struct thread_reader *reader, taddr thread, taddr monitor, struct wait *wait);
