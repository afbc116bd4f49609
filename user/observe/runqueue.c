// SPDX-License-Identifier: MIT
#include "observe/runqueue.h"

void runqueue_follow(struct runqueue *runqueue, pid_t tid)
{
    for (size_t i = 0; i < runqueue->count; i++)
        if (runqueue->threads[i].tid == tid)
            return;
    if (runqueue->count < MAX_FOLLOWED)
        runqueue->threads[runqueue->count++] = (struct followed){.tid = tid};
}

static void search_threads(struct runqueue *runqueue)
{
    g_autoptr(GArray) tids = target_threads(runqueue->target);
    for (guint i = 0; tids && i < tids->len && runqueue->count < MAX_FOLLOWED; i++)
        runqueue_follow(runqueue,
                        g_array_index(tids, pid_t, runqueue->next_searched++ % tids->len));
}

/* False if the thread is not worth following further. */
static bool update(const struct target *target, struct followed *thread,
                   struct runqueue_times *times)
{
    struct followed before = *thread;
    thread->read = true;
    if (!sched_read(target, thread->tid, &thread->sched))
        return false;
    nanos cpu = thread->sched.cpu - before.sched.cpu;
    if (before.read && cpu > 0 && !thread->sched.low_priority) {
        times->cpu += cpu;
        times->turns += MAX(thread->sched.turns - before.sched.turns, 0);
        times->wait += MAX(thread->sched.wait - before.sched.wait, 0);
    }
    return cpu > 0 || thread->sched.runnable;
}

struct runqueue_times runqueue_poll(struct runqueue *runqueue, bool search)
{
    if (search)
        search_threads(runqueue);
    struct runqueue_times times = {0};
    size_t kept = 0;
    for (size_t i = 0; i < runqueue->count; i++)
        if (update(runqueue->target, &runqueue->threads[i], &times))
            runqueue->threads[kept++] = runqueue->threads[i];
    runqueue->count = kept;
    return times;
}
