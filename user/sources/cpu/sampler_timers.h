// SPDX-License-Identifier: MIT
/*
 * A cpu-clock event on each CPU, which runs the sampling program. For feed_bpf.c alone.
 *
 * Events on the target's threads would spare other processes the interrupts, but they tax each of
 * its context switches, miss threads that live less than a period, and cannot change their period
 * once inherited.
 *
 * That clock needs no PMU. A CPU that comes online is covered within two seconds, or six periods if
 * that is longer.
 */
#pragma once

#include "base/clock.h"

struct timers;

/* They start out stopped. `ticks` is the map in which the program counts its runs. */
struct timers *timers_open(int program, int ticks, nanos period, GError **error);
void timers_close(struct timers *timers);

void timers_run(struct timers *timers, bool running);
void timers_set_period(struct timers *timers, nanos period);

/* Covers CPUs that have come online. Call it often; it does its work about once a second. */
void timers_mend(struct timers *timers, nanos now);

/* The time that the program has run for. Thread-safe. */
nanos timers_spent(const struct timers *timers);
