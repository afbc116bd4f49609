// SPDX-License-Identifier: MIT
/* Tells a reader that it is time to drain: on a timer, or when a buffer asks. */
#pragma once

#include "base/clock.h"

struct alarm {
    int fd; /* readable until alarm_reset */
    int timer;
};

/* These fail with errno set. Close an alarm even if it failed to open. */
bool alarm_open(struct alarm *alarm, nanos period);
bool alarm_watch(const struct alarm *alarm, int buffer);
void alarm_close(struct alarm *alarm);

/* It rings on each multiple of the period. */
bool alarm_set(const struct alarm *alarm, nanos period);
void alarm_reset(const struct alarm *alarm);
