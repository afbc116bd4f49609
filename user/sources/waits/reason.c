// SPDX-License-Identifier: MIT
#include "sources/waits/reason.h"

#include <string.h>

#define LOCKS "java.util.concurrent.locks."

enum {
    EVENT_LOOP = 20, /* a deeper stack selects in the course of some other job */
};

struct sign {
    const char *method;
    enum java_state state;
};

/* By the start of the name of the innermost Java method. */
static const struct sign sleepers[] = {
    {"jdk.internal.misc.Unsafe.park", JAVA_PARKED},
    {"sun.misc.Unsafe.park", JAVA_PARKED},
    {"java.lang.Object.wait", JAVA_WAITING},
    {"java.lang.Thread.sleep", JAVA_SLEEPING},
};

/* By a part of a kernel function's name: the waits that are no I/O. */
static const struct sign kernel_waits[] = {
    {"futex", JAVA_UNKNOWN},        {"nanosleep", JAVA_SLEEPING}, {"get_signal", JAVA_WAITING},
    {"refrigerator", JAVA_WAITING}, {"do_wait", JAVA_WAITING},    {"rwsem_down", JAVA_WAITING},
};

/* Where threads wait for work, by the end of the name: servers carry copies of the JDK's pool. */
static const char *const work_waits[] = {
    "ThreadPoolExecutor.getTask",
    ".ForkJoinPool.awaitWork",
    ".DelayScheduler.loop",
    "java.util.TimerThread.mainLoop",
    "java.lang.ref.ReferenceQueue.remove",
    "java.lang.ref.NativeReferenceQueue.remove",
    "java.lang.ref.Reference$ReferenceHandler.run",
    "java.net.ServerSocket.accept",
    "sun.nio.ch.ServerSocketChannelImpl.accept",
    "sun.nio.ch.EPollPort$EventHandlerTask.run",
    "sun.nio.ch.Poller.pollLoop",
    "sun.nio.ch.Poller.pollerLoop",
    "sun.nio.fs.AbstractWatchService.take",
    "sun.nio.fs.LinuxWatchService$Poller.run",
    "java.lang.VirtualThread.takeVirtualThreadListToUnblock",
    "java.lang.ProcessHandleImpl$1.run",
    "ArrayNotificationBuffer.fetchNotifications",
    "QueuedThreadPool$Runner.idleJobPoll",
    "QueuedThreadPool.idleJobPoll",
    "ReservedThread.reservedWait",
    "ReservedThread.waitForTask",
    "SingleThreadEventExecutor.takeTask",
    "io.netty.channel.epoll.Native.epollWait",
    "EnhancedQueueExecutor$PoolThreadNode.park",
    "org.apache.catalina.core.StandardServer.await",
};

static size_t java_leaf(const struct sample *sample)
{
    size_t i = 0;
    while (i < sample->depth && sample->frames[i]->kind != FRAME_JAVA)
        i++;
    return i;
}

struct sample reason_java_part(const struct sample *whole)
{
    struct sample sample = *whole;
    size_t leaf = java_leaf(whole);
    if (leaf < whole->depth) {
        sample.frames += leaf;
        sample.depth -= leaf;
    }
    return sample;
}

/* What the kernel's frames say; JAVA_UNKNOWN for a wait that may be any of the VM's. */
static enum java_state kernel_state(const struct sample *sample)
{
    enum java_state state = JAVA_UNKNOWN;
    for (size_t i = 0; i < sample->depth && sample->frames[i]->kind == FRAME_KERNEL; i++) {
        const char *name = sample->frames[i]->name;
        for (size_t j = 0; j < G_N_ELEMENTS(kernel_waits); j++)
            if (strstr(name, kernel_waits[j].method))
                return kernel_waits[j].state;
        if (*name != '[')
            state = JAVA_IO;
    }
    return state;
}

/* The VM's mark is set only once all threads have stopped, and says nothing of one that sleeps
 * anyway. Its functions do, unless it is stripped. */
static bool is_in_safepoint_code(const struct sample *sample)
{
    for (size_t i = 0, end = java_leaf(sample); i < end; i++)
        if (g_str_has_prefix(sample->frames[i]->name, "SafepointSynchronize::block"))
            return true;
    return false;
}

enum java_state reason_state(const struct observation *seen)
{
    const struct frame *leaf = seen->java_frame;
    if (seen->enters_monitor)
        return JAVA_BLOCKED;
    if (!leaf)
        return seen->sample.failed ? JAVA_UNKNOWN : JAVA_WAITING;
    if (is_in_safepoint_code(&seen->sample))
        return JAVA_SAFEPOINT;
    for (size_t i = 0; i < G_N_ELEMENTS(sleepers); i++)
        if (leaf->native_method && g_str_has_prefix(leaf->name, sleepers[i].method))
            return sleepers[i].state;
    enum java_state state = kernel_state(&seen->sample);
    return state == JAVA_UNKNOWN && seen->at_safepoint ? JAVA_SAFEPOINT : state;
}

bool reason_takes_work(const char *method)
{
    for (size_t i = 0; i < G_N_ELEMENTS(work_waits); i++)
        if (g_str_has_suffix(method, work_waits[i]))
            return true;
    return false;
}

bool reason_is_idle(const struct sample *sample)
{
    size_t leaf = java_leaf(sample), java = 0;
    if (leaf == sample->depth)
        return !sample->failed;
    bool selects = false;
    for (size_t i = leaf; i < sample->depth; i++) {
        const char *name = sample->frames[i]->name;
        if (sample->frames[i]->kind != FRAME_JAVA || java++ >= REASON_NEAR_LEAF)
            continue;
        selects |= g_str_equal(name, "sun.nio.ch.SelectorImpl.select");
        if (reason_takes_work(name))
            return true;
    }
    return selects && java <= EVENT_LOOP;
}

/* A condition's waiter parks in `await` until it is signalled, and then in `acquire`. */
enum parked_on reason_parked_on(const struct sample *sample)
{
    bool acquires = false;
    for (size_t i = java_leaf(sample); i < sample->depth; i++) {
        const char *name = sample->frames[i]->name;
        if (!g_str_has_prefix(name, LOCKS)) {
            if (acquires)
                break;
            continue;
        }
        name += strlen(LOCKS);
        acquires |= strstr(name, "Synchronizer.acquire") || strstr(name, "Synchronizer.doAcquire");
        if (g_str_has_prefix(name, "StampedLock.") ||
            (acquires && (g_str_has_prefix(name, "Reentrant") || strstr(name, "ConditionObject."))))
            return PARKED_ON_LOCK;
    }
    return acquires ? PARKED_ON_SYNCHRONISER : PARKED_ON_OTHER;
}
