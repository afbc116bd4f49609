// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Where threads are while they have no CPU. None is woken or signalled.
 *
 * A tick falls on each multiple of the period, and a wait counts for the ticks that it covers. The
 * scheduler's tracepoints give its exact start and end. Its stack is copied once, in one of two
 * ways. A thread that leaves its CPU shortly before a tick copies its own, since it may be back
 * before jitctl can look. Any other is only reported, and if it still waits after the tick, jitctl
 * has the iterator copy it. "Shortly" follows each thread's pace, so that it makes about
 * COPIES_PER_TICK copies however often it switches, or a few more while they cost next to nothing.
 */
#include "waits.h"
#include "capture.h"
#include "targets.h"
#include "unseen.h"

#include <bpf/bpf_tracing.h>

char LICENSE[] SEC("license") = "Dual BSD/GPL";

enum {
    COPIES_PER_TICK = 3,
    CHEAP_SHARE = 50, /* all copies together take under one part in so many of one CPU */
    LEAST_LEAD = 20 * 1000,
    COST_SHARE = 33,            /* threads' own copies take one part in so many of a CPU */
    CREDIT = 200 * 1000 * 1000, /* on average over this time */
};

/* jitctl may change it, if it counts no tick of the new period from before the change. */
__u64 period;

/* How many copies a thread may make for one tick while they are cheap. */
const volatile __u32 cheap_copies;

/* Allocated beforehand: under the scheduler's lock, an allocation could try to wake a thread. */
struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, WAITS_MAX_THREADS);
    __type(key, __u32);
    __type(value, struct thread_wait);
} waits SEC(".maps");

/* When the time that a CPU has spent on copies is paid off. */
struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, __u64);
} paid_at SEC(".maps");

/* The same for all CPUs together, at CHEAP_SHARE. A lost update does no harm. */
__u64 all_paid_at;

/* What threads' own copies have taken. Likewise. */
__u64 copy_time;

/* News for which the ring had no room, and threads for which `waits` had none. */
__u64 dropped, untracked;

/* jitctl looks at one thread at a time, so these are that look's. */
struct look look;
struct sample_head look_head;

static __always_inline __u64 next_tick(__u64 time)
{
    __u64 length = period;
    return time - time % length + length;
}

static __always_inline struct thread_wait *wait_of(const struct task_struct *task)
{
    __u32 key = task->pid;
    struct thread_wait *wait = key ? bpf_map_lookup_elem(&waits, &key) : NULL;
    /* A thread that calls exec gives up its id without ending, and any process may get it. */
    if (wait && wait->process != task->tgid) {
        bpf_map_delete_elem(&waits, &key);
        return NULL;
    }
    return wait;
}

/* Global, so that its frame is not on the stack beside a sample's head. */
__noinline int send_news(const struct thread_wait *wait, __u32 key, __u32 flag, __u64 now)
{
    if (!wait)
        return 0;
    struct sample_head *news = bpf_ringbuf_reserve(&ring, sizeof *news, 0);
    if (!news) {
        __sync_fetch_and_add(&dropped, 1);
        return 0;
    }
    news->time = now;
    news->pid = wait->pid;
    news->tid = wait->tid;
    news->inner_tid = wait->inner_tid;
    news->flags = flag;
    news->wait = (struct wait_details){wait->since, wait->woken, key};
    bpf_ringbuf_submit(news, wake_flag());
    return 0;
}

static __always_inline struct thread_wait *meet(struct task_struct *task, __u32 pid, __u64 since)
{
    if (task->flags & PF_EXITING)
        return NULL;
    struct thread_ids ids = thread_ids(task);
    struct thread_wait first = {since,
                                task->__state ? 0 : since,
                                period,
                                .used = cpu_time_of(task),
                                .pid = pid,
                                .tid = ids.visible,
                                .inner_tid = ids.inner,
                                .process = task->tgid};
    bpf_map_update_elem(&waits, &(__u32){task->pid}, &first, BPF_NOEXIST);
    struct thread_wait *wait = wait_of(task);
    if (!wait)
        untracked = 1;
    return wait;
}

/* A thread that was preempted has no kernel frames worth showing. */
static __always_inline struct sample_head *copy_wait(struct reader reader, struct sample_head *head,
                                                     const struct thread_wait *wait, __u64 since)
{
    head->wait = (struct wait_details){since, wait->woken, reader.task->pid};
    head->flags |= SAMPLE_WAITS | (wait->woken == since ? 0 : SAMPLE_IN_KERNEL);
    capture_thread(head, reader.task, wait->pid);
    return copy_off_cpu(reader, head);
}

/* Global, like the next, so that the verifier checks it once. */
__noinline int resume(struct thread_wait *wait, __u32 key, __u64 now)
{
    if (!wait || !wait->since)
        return 0;
    __u64 tick = next_tick(wait->since);
    if (wait->copied || tick <= now)
        send_news(wait, key, SAMPLE_RESUMED, now);
    if (!wait->copied && tick <= now && wait->lead < tick - wait->since)
        wait->lead = tick - wait->since;
    wait->since = 0;
    return 0;
}

__noinline int copies_itself(struct thread_wait *wait, __u64 now)
{
    if (!wait || copy_can_deadlock)
        return false;
    __u64 tick = next_tick(now);
    __u32 allowed = all_paid_at < now + CREDIT ? cheap_copies : COPIES_PER_TICK;
    if (wait->tick != tick) {
        if (wait->copies < allowed && wait->lead < period)
            wait->lead += wait->lead / 4;
        wait->tick = tick;
        wait->copies = 0;
    }
    if (tick - now > wait->lead)
        return false;
    if (++wait->copies > allowed && tick - now > LEAST_LEAD)
        wait->lead = (tick - now) / 2 + (wait->lead < period ? wait->lead : period) / 4;
    return true;
}

static __always_inline bool copy_self(struct task_struct *task, const struct thread_wait *wait,
                                      __u64 now)
{
    __u64 *paid = bpf_map_lookup_elem(&paid_at, &(__u32){0});
    if (!paid || *paid > now + CREDIT)
        return false;
    struct sample_head head = {.time = now};
    struct sample_head *sample = copy_wait((struct reader){false, task}, &head, wait, now);
    if (!sample)
        return false;
    bpf_ringbuf_submit(sample, wake_flag());
    __u64 cost = bpf_ktime_get_ns() - now;
    copy_time += cost;
    *paid = (*paid > now ? *paid : now) + cost * COST_SHARE;
    if (all_paid_at < now + 2ULL * CREDIT)
        all_paid_at = (all_paid_at > now ? all_paid_at : now) + cost * CHEAP_SHARE;
    return true;
}

SEC("tp_btf/sched_switch")
int BPF_PROG(jitctl_waits, bool preempted, struct task_struct *previous, struct task_struct *next)
{
    struct thread_wait *wait = wait_of(next);
    if (wait)
        resume(wait, next->pid, bpf_ktime_get_ns());

    const struct sampled_target *target = NULL;
    if (!(wait = wait_of(previous)) && (target = target_of(previous)))
        wait = meet(previous, target->pid, 0);
    if (!wait)
        return 0;
    __u64 now = bpf_ktime_get_ns();
    __u32 key = previous->pid;
    if (wait->since)
        resume(wait, key, unseen_switch(previous, wait->used, wait->woken ?: wait->since, now));
    if (previous->flags & PF_EXITING) {
        send_news(wait, key, SAMPLE_ENDED, now);
        bpf_map_delete_elem(&waits, &key);
        return 0;
    }
    wait->copied = false;
    wait->woken = preempted || !previous->__state ? now : 0;
    wait->since = now;
    wait->used = cpu_time_of(previous);
    if (copies_itself(wait, now) && copy_self(previous, wait, now)) {
        wait->copied = true;
    } else if (!wait->reported) {
        wait->reported = true;
        send_news(wait, key, SAMPLE_LEFT, now);
    }
    return 0;
}

SEC("tp_btf/sched_wakeup")
int BPF_PROG(jitctl_wakeup, struct task_struct *task)
{
    struct thread_wait *wait = wait_of(task);
    if (wait && wait->since && !wait->woken)
        wait->woken = bpf_ktime_get_ns();
    return 0;
}

static __always_inline bool has_cpu(struct task_struct *task)
{
    return BPF_CORE_READ_BITFIELD_PROBED(task, on_cpu);
}

static __always_inline __u64 waiting_since(const struct thread_wait *wait)
{
    return *(const volatile __u64 *)&wait->since;
}

/* Starts to follow a thread that may never leave its CPU, or never get one. */
SEC("iter/task")
int jitctl_meet(struct bpf_iter__task *context)
{
    struct task_struct *task = context->task;
    const struct sampled_target *target = task ? target_of(task) : NULL;
    if (!target)
        return 0;
    __u64 now = bpf_ktime_get_ns();
    struct thread_wait *wait = wait_of(task) ?: meet(task, target->pid, has_cpu(task) ? 0 : now);
    send_news(wait, task->pid, SAMPLE_LEFT, now);
    return 0;
}

/* The copy is good only if the thread did not run meanwhile. */
SEC("iter.s/task")
int jitctl_look(struct bpf_iter__task *context)
{
    struct task_struct *task = context->task;
    if (!task)
        return 0;
    __u64 now = bpf_ktime_get_ns();
    struct thread_wait *wait = wait_of(task);
    if (!wait)
        return 0;
    bool asked = look.kind == LOOK_NOW;
    if (!asked)
        wait->reported = false;
    __u64 since = waiting_since(wait);
    look.running = !since;
    look.cpu = task->thread_info.cpu;
    look.key = task->pid;
    look.pid = wait->pid;
    if (!since || (wait->copied && look.kind == LOOK_WAIT))
        return 0;

    look_head.time = now;
    look_head.flags = asked ? SAMPLE_ASKED : 0;
    if (!asked)
        wait->copied = true;
    struct sample_head *sample = copy_wait((struct reader){true, task}, &look_head, wait, since);
    if (sample && !has_cpu(task) && waiting_since(wait) == since) {
        bpf_ringbuf_submit(sample, BPF_RB_NO_WAKEUP);
        look.copied = true;
        return 0;
    }
    if (sample)
        bpf_ringbuf_discard(sample, BPF_RB_NO_WAKEUP);
    if (!asked) {
        wait->copied = false;
        send_news(wait, look.key, SAMPLE_LEFT, now);
    }
    return 0;
}

/* jitctl runs it on the CPU of a running thread, by an interrupt that the thread cannot notice. */
SEC("raw_tp")
int jitctl_catch(void *context)
{
    struct task_struct *task = bpf_get_current_task_btf();
    if (task->pid != look.key || task->flags & PF_EXITING || copy_can_deadlock)
        return 0;
    look_head.time = bpf_ktime_get_ns();
    look_head.flags = SAMPLE_ASKED;
    capture_thread(&look_head, task, look.pid);
    struct sample_head *sample = copy_stacks((struct reader){false, task}, &look_head);
    if (!sample)
        return 0;
    set_kernel_depth(sample, 0);
    bpf_ringbuf_submit(sample, BPF_RB_NO_WAKEUP);
    look.copied = true;
    return 0;
}
