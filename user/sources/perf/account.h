// SPDX-License-Identifier: MIT
/*
 * Holds a process's samples against its CPU time. A thread's own clocks each need a whole period on
 * one CPU, so they miss brief threads; and an ordinary user's never fire in the kernel.
 *
 * An emulator on a busy host skips timer interrupts, so that time counts as lost here. BPF misses
 * it too, but does not count it.
 */
#pragma once

#include "target/target.h"

struct cpu_use {
    nanos all, kernel;
};

struct account {
    struct cpu_use used;
    struct cpu_use told; /* by samples and losses; it starts from `used` */
    nanos start;         /* `used.all` at the start of this stretch */
    uint64_t presumed;   /* periods given as missing, of whose loss the kernel may yet tell */
};

/* `used.kernel` stays 0 if the clocks see the kernel. */
void account_start(struct account *account, const struct target *target, bool sees_kernel);
void account_read(struct account *account, const struct target *target, bool sees_kernel);

/* How many periods of each kind nothing has told of yet. They then count as told. */
uint64_t account_take_kernel(struct account *account, nanos period);
uint64_t account_take_missing(struct account *account, nanos period);

/* Of so many periods that the kernel says it lost, those that were not yet given as missing. */
uint64_t account_take_lost(struct account *account, uint64_t count, nanos period);
