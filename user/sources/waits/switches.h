// SPDX-License-Identifier: MIT
/* Loads bpf/waits.bpf.c, whose samples and news come through a sampler's buffer. For one thread. */
#pragma once

#include <waits.h>

#include "sources/cpu/sampler.h"

struct switches;

struct switches *switches_open(const struct sampler *sampler, nanos period, bool is_thrifty,
                               GError **error);
void switches_close(struct switches *switches);

void switches_set_period(struct switches *switches, nanos period);

/* The time that threads have spent on copying their own stacks. */
nanos switches_copy_time(const struct switches *switches);

/* Reports each thread of a target as SAMPLE_LEFT. A wait that began earlier counts from now. */
void switches_meet(struct switches *switches, pid_t pid);

/* Has a thread's stack copied into the buffer, as `kind` says. False if that was not done. */
bool switches_look(struct switches *switches, pid_t tid, enum look_kind kind);

/* Whether the thread has had no CPU since that wait began. */
bool switches_still_waits(const struct switches *switches, const struct wait_details *wait);

/* How much news has found the buffer full. */
uint64_t switches_dropped(const struct switches *switches);

/* Whether there were more threads than WAITS_MAX_THREADS. */
bool switches_overflowed(const struct switches *switches);
