// SPDX-License-Identifier: MIT
/*
 * A stop runs on a thread of its own, which exits afterwards. Its exit, like jitctl's death, frees
 * whatever it still traces, so no path leaves a thread stopped or attached.
 *
 * Threads are seized until as many are held as the kernel counts. A signal that one was about to
 * get is passed on. A thread needs a CPU even to stop, so the compilers' threads and any that was
 * late before go first, and the rest run on for up to 3 s meanwhile. Ctrl-Z is put off.
 *
 * Changing code that another CPU may have fetched:
 *
 * - x86-64 keeps its instruction caches coherent, so process_vm_writev is enough.
 * - AArch64: an edit mostly replaces a load by a branch, and a load is not among the instructions
 *   that may change while they run (Arm Architecture Reference Manual, "Concurrent modification and
 *   execution of instructions"). So no core may run it, which the stop sees to. The writer must
 *   clean the data cache and invalidate the instruction caches: a write through /proc/PID/mem does,
 *   in copy_to_user_page (arch/arm64/mm/flush.c), within the same system call, so jitctl cannot die
 *   in between. process_vm_writev would not flush. And each core must synchronise its context,
 *   which the exception return out of the stop does.
 * - IBM Z has no cache to flush, but a CPU may fetch an instruction piecemeal and early, and need
 *   not see another's store until it is serialised. The store is complete before a later system
 *   call releases the threads, and each leaves the stop by loading a program status word, which
 *   serialises.
 *
 * The kernel relies on the same return for membarrier on both
 * (Documentation/features/sched/membarrier-sync-core). Both have run only under emulation, which
 * would not show a fault here.
 */
#include "target/stop.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "base/suspend.h"
#include "target/cgroup.h"
#include "target/tracee.h"

enum {
    MAX_SLOW_THREADS = 64
};

static const nanos poll_period = 20 * MICROSECOND;
static const nanos slow_poll_period = 200 * MICROSECOND;

/* A starved thread gets a turn about once a second. No other thread is held while jitctl waits. */
static const nanos slow_thread_grace = 3 * SECOND;

struct stop {
    const struct target *target;
    const struct stop_request *request;
    struct stop_report *report;
    GError *error;

    int memory; /* /proc/PID/mem, if the request flushes */
    pid_t tracer;
    GArray *tracees;  /* struct tracee */
    GHashTable *held; /* the ids of those that are not gone */
    nanos start;      /* no thread has been held since before this */
    nanos seize_time; /* letting go takes about as long */
};

bool stop_possible(const struct target *target, GError **error)
{
    g_autofree char *status = target_thread_file(target, target->pid, "status");
    if (!target_check_alive(target, error) || !tracee_check_untraced(target, status ?: "", error))
        return false;
    if (status && file_field(status, "State:\tT"))
        return fail(error, "process %d is stopped, and stays so; resume it with `kill -CONT %d`",
                    target->pid, target->pid);
    if (cgroup_frozen(target))
        return fail(error, "process %d is frozen by its cgroup, and stays so; thaw it first",
                    target->pid);
    return true;
}

static bool open_memory(const struct target *target, int *memory, GError **error)
{
    *memory = openat(target->proc, "mem", O_WRONLY | O_CLOEXEC);
    if (*memory >= 0)
        return true;
    int cause = errno;
    const char *remedy = cause == EACCES ? "run jitctl as root, or grant CAP_DAC_OVERRIDE"
                                         : "jitctl needs a /proc that it can write to";
    return target_check_alive(target, error) &&
           fail(error, "cannot open /proc/%d/mem to write code: %s; %s", target->pid,
                g_strerror(cause), remedy);
}

bool stop_can_flush(const struct target *target, GError **error)
{
    auto_close int memory = -1;
    return open_memory(target, &memory, error);
}

static struct tracee *tracee_at(const struct stop *stop, guint index)
{
    return &g_array_index(stop->tracees, struct tracee, index);
}

/* Leaves time to let go, and a margin for the released threads to get back on a CPU. */
static nanos deadline_of(const struct stop *stop)
{
    return stop->start + stop->request->max_pause * 4 / 5 - stop->seize_time;
}

static bool seize(struct stop *stop, pid_t tid)
{
    if (g_hash_table_contains(stop->held, GINT_TO_POINTER(tid)))
        return true;
    nanos before = clock_now();
    struct tracee tracee;
    if (!tracee_seize(&tracee, stop->target, tid, &stop->error))
        return false;
    if (tracee.state != TRACEE_GONE) {
        g_array_append_val(stop->tracees, tracee);
        g_hash_table_add(stop->held, GINT_TO_POINTER(tid));
    }
    stop->seize_time += clock_now() - before;
    return true;
}

static guint count_in_state(struct stop *stop, unsigned state)
{
    guint count = 0;
    for (guint i = 0; i < stop->tracees->len; i++) {
        struct tracee *tracee = tracee_at(stop, i);
        bool was_running = tracee->state == TRACEE_RUNNING;
        tracee_poll(tracee, stop->target);
        if (was_running && tracee->state == TRACEE_GONE)
            g_hash_table_remove(stop->held, GINT_TO_POINTER(tracee->tid));
        count += tracee->state == state;
    }
    return count;
}

/* The looks get rarer as the wait gets longer: they take the CPU that a late thread is short of. */
static bool wait_for_all(struct stop *stop, nanos deadline)
{
    nanos began = clock_now();
    while (count_in_state(stop, TRACEE_RUNNING) > 0) {
        nanos now = clock_now();
        if (now >= deadline)
            return false;
        clock_sleep(MIN(MAX(poll_period, (now - began) / 8), deadline - now));
    }
    return true;
}

static void release(struct stop *stop)
{
    for (guint i = 0; i < stop->tracees->len; i++) {
        struct tracee *tracee = tracee_at(stop, i);
        tracee_release(tracee, stop->target);
        if (tracee->state == TRACEE_GONE)
            g_hash_table_remove(stop->held, GINT_TO_POINTER(tracee->tid));
    }
    stop->report->pause = MAX(stop->report->pause, clock_now() - stop->start);
}

/* A thread that is held may own a lock that the application needs. So those that stopped at once
 * are let go again, and the clock starts anew when a late one stops. */
static bool wait_for_a_late_one(struct stop *stop)
{
    release(stop);
    stop->seize_time = 0;
    nanos give_up = clock_now() + slow_thread_grace;
    for (nanos now = clock_now(); now < give_up; now = clock_now()) {
        if (count_in_state(stop, TRACEE_STOPPED) || !g_hash_table_size(stop->held))
            return true;
        stop->start = now;
        clock_sleep(slow_poll_period);
    }
    return fail_as(&stop->error, ERROR_BUSY,
                   "a thread of process %d did not stop within %s: it is starved of CPU or waits "
                   "in the kernel. No --max-pause would do; try again later",
                   stop->target->pid, duration_text(slow_thread_grace).text);
}

static bool stop_slow_threads(struct stop *stop)
{
    const GArray *slow = stop->request->slow_threads;
    for (guint i = 0; i < slow->len; i++)
        if (!seize(stop, g_array_index(slow, pid_t, i)))
            return false;
    return wait_for_all(stop, stop->start + stop->request->max_pause / 8) ||
           wait_for_a_late_one(stop);
}

static void remember_slow_threads(struct stop *stop)
{
    GArray *slow = stop->request->slow_threads;
    if (count_in_state(stop, TRACEE_RUNNING) + slow->len > MAX_SLOW_THREADS)
        return;
    for (guint i = 0; i < stop->tracees->len; i++)
        if (tracee_at(stop, i)->state == TRACEE_RUNNING)
            g_array_append_val(slow, tracee_at(stop, i)->tid);
}

static bool out_of_time(struct stop *stop)
{
    guint seized = MAX(g_hash_table_size(stop->held), 1);
    nanos by_count = stop->seize_time / seized * stop->report->threads * 4;
    stop->report->needed = MAX(by_count, 2 * stop->request->max_pause);
    return fail_as(&stop->error, ERROR_BUSY,
                   "the %u threads of process %d did not all stop in time for --max-pause %s; it "
                   "would take about %s",
                   stop->report->threads, stop->target->pid,
                   duration_text(stop->request->max_pause).text,
                   duration_text(stop->report->needed).text);
}

/* The kernel's own count: a listing can miss a thread while others come and go. */
static bool holds_every_thread(const struct stop *stop)
{
    struct stat tasks;
    return fstatat(stop->target->proc, "task", &tasks, 0) == 0 &&
           g_hash_table_contains(stop->held, GINT_TO_POINTER(stop->target->pid)) &&
           tasks.st_nlink - 2 == g_hash_table_size(stop->held);
}

static bool stop_listed(struct stop *stop, const GArray *threads)
{
    for (guint i = 0; i < threads->len; i++) {
        if (clock_now() >= deadline_of(stop))
            return out_of_time(stop);
        if (!seize(stop, g_array_index(threads, pid_t, i)))
            return false;
    }
    if (wait_for_all(stop, deadline_of(stop)))
        return true;
    remember_slow_threads(stop);
    return out_of_time(stop);
}

/* A stopped thread starts no other, so this ends. */
static bool stop_all(struct stop *stop, const GArray *threads)
{
    if (!stop_listed(stop, threads))
        return false;
    while (!holds_every_thread(stop)) {
        guint before = stop->tracees->len;
        g_autoptr(GArray) again = target_threads(stop->target);
        if (!target_check_alive(stop->target, &stop->error) || !again || !stop_listed(stop, again))
            return false;
        /* One that is exiting cannot be seized, and may need this very CPU to finish. */
        if (stop->tracees->len == before)
            clock_sleep(poll_period);
    }
    return true;
}

/* The application waits whenever this thread does. Without the privilege, it is only slower. */
static void hurry(void)
{
    prctl(PR_SET_TIMERSLACK, 1);
    if (pthread_setschedparam(pthread_self(), SCHED_FIFO, &(struct sched_param){1}) != 0)
        setpriority(PRIO_PROCESS, (id_t)gettid(), PRIO_MIN);
}

static void *hold(void *context)
{
    struct stop *stop = context;
    stop->tracer = gettid();
    g_autoptr(GArray) threads = target_threads(stop->target);
    if (!threads)
        return NULL;
    stop->report->threads = threads->len;

    hurry();
    stop->start = clock_now();
    bool stopped = stop_slow_threads(stop) && stop_all(stop, threads);
    if (stopped) {
        stop->report->needed = (clock_now() - stop->start + stop->seize_time) * 3 / 2;
        stop->request->work(stop, deadline_of(stop), stop->request->context);
    }
    release(stop);
    return stopped ? stop : NULL;
}

static bool hold_on_own_thread(struct stop *stop)
{
    pthread_t thread;
    void *stopped = NULL;
    int failure = pthread_create(&thread, NULL, hold, stop);
    if (failure)
        return fail(&stop->error, "cannot start a thread: %s", g_strerror(failure));
    pthread_join(thread, &stopped);
    /* The kernel frees a thread's tracees a little after it wakes its joiner. */
    while (tgkill(getpid(), stop->tracer, 0) == 0)
        clock_sleep(poll_period);
    return stopped;
}

bool stop_run(const struct target *target, const struct stop_request *request,
              struct stop_report *report, GError **error)
{
    *report = (struct stop_report){0};
    auto_close int memory = -1;
    if (!stop_possible(target, error) || (request->flushes && !open_memory(target, &memory, error)))
        return false;

    g_autoptr(GArray) tracees = g_array_new(FALSE, FALSE, sizeof(struct tracee));
    g_autoptr(GHashTable) held = g_hash_table_new(NULL, NULL);
    struct stop stop = {target,      request, report, .memory = memory, .tracees = tracees,
                        .held = held};
    suspend_defer();
    bool stopped = hold_on_own_thread(&stop);
    suspend_allow();

    g_autoptr(GError) cause = stop.error;
    if (stopped || !target_check_alive(target, error))
        return stopped;
    if (!cause)
        return fail_as(error, ERROR_BUSY, "cannot list the threads of process %d", target->pid);
    g_propagate_error(error, g_steal_pointer(&cause));
    return false;
}

/*
 * The kernel treats such a write to an executable mapping as a debugger's: it cleans the data cache
 * and invalidates every processor's instruction cache before the call returns. Each thread then
 * synchronises its context as it comes back from the stop.
 */
static bool write_and_flush(const struct stop *stop, const struct iovec *local,
                            const struct iovec *remote, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (pwrite(stop->memory, local[i].iov_base, local[i].iov_len,
                   (off_t)GPOINTER_TO_SIZE(remote[i].iov_base)) != (ssize_t)local[i].iov_len)
            return false;
    return true;
}

bool stop_write(const struct stop *stop, const struct iovec *local, const struct iovec *remote,
                size_t count)
{
    if (stop->request->flushes)
        return write_and_flush(stop, local, remote, count);
    for (size_t first = 0; first < count; first += IOV_MAX) {
        size_t part = MIN(count - first, IOV_MAX), size = 0;
        for (size_t i = 0; i < part; i++)
            size += local[first + i].iov_len;
        if (process_vm_writev(stop->target->pid, local + first, part, remote + first, part, 0) !=
            (ssize_t)size)
            return false;
    }
    return true;
}
