// SPDX-License-Identifier: MIT
/* The reading end of a ring buffer of samples, which wakes its reader on a timer. */
#pragma once

#include "sources/alarm.h"
#include "unwind/raw_sample.h"

struct ring;

/* `map` is the ring buffer. NULL with errno set on failure. */
struct ring *ring_open(int map, nanos latency);
void ring_close(struct ring *ring);

/* It rings on each multiple of `latency`, or when the BPF program has asked for a wake-up. */
const struct alarm *ring_alarm(const struct ring *ring);

/* Hands over what is waiting. Returns even if samples come faster than they are handled. */
void ring_drain(struct ring *ring, void (*handle)(const struct raw_sample *sample, void *context),
                void *context);
