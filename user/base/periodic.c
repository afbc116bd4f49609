// SPDX-License-Identifier: MIT
#include "base/periodic.h"

nanos periodic_due(const struct periodic *task, double portion)
{
    nanos pause = (nanos)((double)task->cost / (task->share * portion));
    return task->ended ? task->ended + CLAMP(pause, task->least_pause, task->longest_pause) : 0;
}

bool periodic_begin(struct periodic *task, double portion)
{
    if (clock_now() < periodic_due(task, portion))
        return false;
    task->cost = -thread_cpu_time();
    return true;
}

void periodic_end(struct periodic *task)
{
    task->cost += thread_cpu_time();
    task->ended = clock_now();
}
