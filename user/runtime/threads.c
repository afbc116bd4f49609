// SPDX-License-Identifier: MIT
#include "runtime/threads.h"

const char *wait_kind_name(enum wait_kind kind)
{
    static const char *const names[] = {"none", "monitor", "lock", "class", "signal"};
    return names[kind];
}

enum java_state thread_status_state(const struct thread_status *status, bool asleep)
{
    if (status->state != JAVA_RUNNING || !asleep || status->in_java)
        return status->state;
    return status->in_native ? JAVA_IO : JAVA_WAITING;
}
