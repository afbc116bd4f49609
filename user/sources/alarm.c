// SPDX-License-Identifier: MIT
#include "sources/alarm.h"

#include <sys/epoll.h>
#include <sys/timerfd.h>

#include "base/cleanup.h"

bool alarm_open(struct alarm *alarm, nanos period)
{
    alarm->fd = epoll_create1(EPOLL_CLOEXEC);
    alarm->timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
    return alarm->fd >= 0 && alarm->timer >= 0 && alarm_watch(alarm, alarm->timer) &&
           alarm_set(alarm, period);
}

void alarm_close(struct alarm *alarm)
{
    close_if_open(&alarm->fd);
    close_if_open(&alarm->timer);
}

bool alarm_watch(const struct alarm *alarm, int buffer)
{
    /* By edge, since a ring buffer counts as readable as soon as it holds anything. */
    return epoll_ctl(alarm->fd, EPOLL_CTL_ADD, buffer,
                     &(struct epoll_event){.events = EPOLLIN | EPOLLET}) == 0;
}

bool alarm_set(const struct alarm *alarm, nanos period)
{
    nanos first = (clock_now() / period + 1) * period;
    struct itimerspec times = {{period / SECOND, period % SECOND},
                               {first / SECOND, first % SECOND}};
    return timerfd_settime(alarm->timer, TFD_TIMER_ABSTIME, &times, NULL) == 0;
}

void alarm_reset(const struct alarm *alarm)
{
    struct epoll_event edges[64];
    uint64_t expirations;
    if (epoll_wait(alarm->fd, edges, G_N_ELEMENTS(edges), 0) > 0)
        (void)!read(alarm->timer, &expirations, sizeof expirations);
}
