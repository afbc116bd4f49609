// SPDX-License-Identifier: MIT
/* The kernel's types, cut down to the members that bpf/ reads. CO-RE finds their true offsets. */
#pragma once

#include <linux/bpf.h>
#include <linux/bpf_perf_event.h>
#include <stdbool.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#define CORE __attribute__((preserve_access_index))

#define INITIAL_PID_NAMESPACE 0xEFFFFFFCU /* its inode */

enum {
    PF_EXITING = 0x4,
    PF_FORKNOEXEC = 0x40,
    MAX_PID_NS_LEVEL = 32,
    PAGE_SIZE = 4096, /* the smallest, on any ISA */
};

struct ns_common {
    unsigned int inum;
} CORE;

struct pid_namespace {
    struct ns_common ns;
} CORE;

struct upid {
    int nr;
    struct pid_namespace *ns;
} CORE;

struct pid {
    unsigned int level;
    struct upid numbers[];
} CORE;

struct mm_struct {
    unsigned long start_stack;
} CORE;

#if defined(__TARGET_ARCH_x86)
#include "thread_x86_64.h"
#elif defined(__TARGET_ARCH_arm64)
#include "thread_aarch64.h"
#elif defined(__TARGET_ARCH_s390)
#include "thread_s390x.h"
#else
#error "bpf/ has not been ported to this ISA"
#endif

struct thread_info {
    unsigned int cpu;
} CORE;

struct sched_entity {
    __u64 sum_exec_runtime;
} CORE;

struct task_struct {
    struct thread_info thread_info;
    unsigned int __state; /* 0 if it could run */
    int on_cpu;
    unsigned int flags;
    struct sched_entity se;
    struct mm_struct *mm;
    int pid, tgid;
    char comm[16];
    __u64 start_time;
    struct task_struct *group_leader;
    struct pid *thread_pid;
    struct thread_struct thread;
} CORE;

struct bpf_iter__task {
    struct task_struct *task;
} CORE;
