// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * What threads do off the CPUs during traced calls. Nobody knows yet whether a call will be slow,
 * so a thread that goes to sleep in one copies its stack, for as long as that is cheap. Beyond
 * that, jitctl has an iterator copy those that have slept for long.
 */
#pragma once

#include "call_gaps.h"
#include "unseen.h"

#include <bpf/bpf_tracing.h>

enum {
    COPY_SHARE = 100,                /* copies take one part in so many of a CPU */
    COPY_CREDIT = 200 * 1000 * 1000, /* on average over this time */
};

const volatile __u32 target_pid;

/* The target as the kernel itself numbers it, from the first hit on. */
__u32 target_tgid;

/* Set when a wait was not copied; cleared by jitctl. */
__u32 wants_look;
struct sample_head look_head;

#define ANY_DEPTH (~0ULL) /* as a call's stack pointer */

struct history {
    __u64 off_cpu, runnable;   /* so far; the first includes the second */
    __u64 off_since, woken;    /* 0 while it has a CPU, and while it sleeps */
    __u64 used;                /* its CPU time as of `off_since` */
    __u64 deoptimised_at;      /* or when this entry was made */
    __u64 call_sp, call_start; /* of its outermost call; 0 outside one */
    __u32 copied_tid;          /* if this wait's stack was copied, the id that jitctl knows */
    __u32 gap_slot;
};

/* Of each thread that has called the method. */
struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, 16384);
    __type(key, __u32);
    __type(value, struct history);
} histories SEC(".maps");

/* When the time that a CPU has spent on copies is paid off. */
struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, __u64);
} copies_paid_at SEC(".maps");

static __always_inline struct history *history_of(const struct task_struct *task)
{
    __u32 tid = task->pid;
    return task->tgid == target_tgid && tid ? bpf_map_lookup_elem(&histories, &tid) : NULL;
}

/* An exit may have been missed, but then the thread is seldom deeper in its stack. */
static __always_inline bool is_in_call(const struct history *history, struct task_struct *task)
{
    const __u64 *registers = (const void *)bpf_task_pt_regs(task);
    return registers[FIRST_REGISTER_WORD + STACK_POINTER_WORD] < history->call_sp;
}

static __always_inline struct sample_head *copy_call_wait(struct reader reader,
                                                          struct sample_head *head,
                                                          const struct history *history,
                                                          __u64 since)
{
    head->value = history->call_start;
    head->flags = SAMPLE_WAITS | SAMPLE_IN_KERNEL;
    head->wait.since = since;
    capture_thread(head, reader.task, target_pid);
    return copy_off_cpu(reader, head);
}

static __always_inline void copy_self(struct task_struct *task, struct history *history, __u64 now)
{
    __u64 *paid = bpf_map_lookup_elem(&copies_paid_at, &(__u32){0});
    struct sample_head head = {.time = now}, *sample = NULL;
    /* The ring's room is for slow calls first. */
    if (paid && *paid <= now + COPY_CREDIT && !copy_can_deadlock && wake_flag() == BPF_RB_NO_WAKEUP)
        sample = copy_call_wait((struct reader){false, task}, &head, history, now);
    if (!sample) {
        wants_look = true;
        return;
    }
    bpf_ringbuf_submit(sample, wake_flag());
    history->copied_tid = head.tid;
    *paid = (*paid > now ? *paid : now) + (bpf_ktime_get_ns() - now) * COPY_SHARE;
}

/* Global, so that the verifier checks it once. */
__noinline int resume(struct history *history, __u64 now)
{
    if (!history || !history->off_since)
        return 0;
    __u64 woken = history->woken ?: now;
    history->off_cpu += now - history->off_since;
    history->runnable += now - woken;
    struct sample_head *news =
        history->copied_tid ? bpf_ringbuf_reserve(&ring, sizeof *news, 0) : NULL;
    if (news) {
        news->time = now;
        news->tid = history->copied_tid;
        news->flags = SAMPLE_RESUMED;
        news->wait = (struct wait_details){history->off_since, woken, 0};
        bpf_ringbuf_submit(news, wake_flag());
    }
    history->off_since = 0;
    return 0;
}

static __always_inline void note_running(struct history *history, const struct task_struct *task,
                                         __u64 now)
{
    if (history->off_since)
        resume(history,
               unseen_switch(task, history->used, history->woken ?: history->off_since, now));
}

SEC("tp_btf/sched_switch")
int BPF_PROG(jitctl_switch, bool preempted, struct task_struct *previous, struct task_struct *next)
{
    /* A thread's own breakpoints are set anew each time that it gets a CPU. */
    struct trace_counts *cpu = state.in_gaps && next->tgid == target_tgid ? cpu_counts() : NULL;
    if (cpu)
        charge(cpu, bpf_ktime_get_ns(), state.hit_debt);
    struct history *history = history_of(next);
    if (history && cpu)
        narrow_gap(history->gap_slot, next->pid, history->off_since);
    if (history)
        resume(history, bpf_ktime_get_ns());
    if (!(history = history_of(previous)))
        return 0;
    __u64 now = bpf_ktime_get_ns();
    note_running(history, previous, now);
    history->used = cpu_time_of(previous);
    history->copied_tid = 0;
    history->woken = preempted || !previous->__state ? now : 0;
    history->off_since = now;
    if (!history->woken && is_in_call(history, previous))
        copy_self(previous, history, now);
    return 0;
}

SEC("tp_btf/sched_wakeup")
int BPF_PROG(jitctl_woken, struct task_struct *task)
{
    struct history *history = history_of(task);
    if (history && history->off_since && !history->woken)
        history->woken = bpf_ktime_get_ns();
    return 0;
}

/* The copy is good only if the thread did not run meanwhile. */
SEC("iter.s/task")
int jitctl_sleepers(struct bpf_iter__task *context)
{
    struct task_struct *task = context->task;
    volatile struct history *history = task ? history_of(task) : NULL;
    __u64 since = history ? history->off_since : 0, now = bpf_ktime_get_ns();
    if (!since || history->woken || history->copied_tid || !is_in_call((void *)history, task))
        return 0;
    if (now - since < threshold / 8 || wake_flag() != BPF_RB_NO_WAKEUP) {
        wants_look = true;
        return 0;
    }
    look_head.time = now;
    struct sample_head *sample =
        copy_call_wait((struct reader){true, task}, &look_head, (void *)history, since);
    if (sample && history->off_since == since) {
        history->copied_tid = look_head.tid;
        bpf_ringbuf_submit(sample, BPF_RB_NO_WAKEUP);
    } else if (sample) {
        bpf_ringbuf_discard(sample, BPF_RB_NO_WAKEUP);
    }
    return 0;
}
