// SPDX-License-Identifier: MIT
/* ObjectMonitors: a lock has one once a thread has had to wait for it. */
#pragma once

#include "runtime/hotspot/waits/reader.h"

/* The object that it belongs to, unchecked. */
taddr monitor_object(struct thread_reader *reader, taddr monitor);

/* Fills in the wait's object and class. */
void monitor_describe(struct thread_reader *reader, taddr monitor, struct wait *wait);

/* Unknown if it is free, or changed hands during the call. */
struct thread_ref monitor_owner(struct thread_reader *reader, taddr monitor);
