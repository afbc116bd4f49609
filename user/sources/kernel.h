// SPDX-License-Identifier: MIT
/*
 * What the loaders of the BPF programs share.
 *
 * The programs need BTF, ring buffers, task storage and bpf_task_pt_regs, which Linux 5.15 has. The
 * sweep needs bpf_loop and bpf_copy_from_user_task, from 5.18. Waits need an iterator over one
 * thread, from 6.1.
 */
#pragma once

#include <linux/perf_event.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"

/* Call it before libbpf, whose messages then show only under JITCTL_DEBUG. */
void kernel_quiet_libbpf(void);

/* Fails with the likeliest reason why the kernel gave errno `code` for the BPF program of `job`,
 * such as "sampling". */
bool kernel_refused(const char *job, int code, GError **error);

/* The cause and the remedy in such an error, without the job. */
const char *kernel_cause(const GError *refusal);

/* Whether jitctl may sample its own threads by perf events, in user code or in the kernel too.
 * False with errno set. */
bool kernel_allows_events(bool in_kernel);

/* As kernel_refused, for sampling by perf events alone. */
bool kernel_refused_events(int code, GError **error);

/* Those that are offline included. Fails, with 0, if so many files for each would leave too few for
 * everything else, which would then fail in misleading ways. */
int kernel_count_cpus(const char *job, int files_per_cpu, GError **error);

/* Whether jitctl holds a capability, such as CAP_BPF, in its own user namespace. */
bool kernel_capable(int capability);

/* A clause naming what keeps jitctl from loading BPF programs, then the remedy; or NULL if no
 * obstacle is known. Loads nothing. */
const char *kernel_bpf_obstacle(void);

/* Whether JITCTL_SAMPLER asks for samples without BPF. */
bool kernel_bpf_is_unwanted(void);

/* "integrity" or "confidentiality", or NULL if the kernel is not locked down. */
const char *kernel_lockdown(void);

/* Whether BPF's reads of user memory may take vmap_area_lock, as hardened usercopy does in
 * Linux 5.19 to 6.1.35 and 6.2 to 6.3.9, and in backports. In an interrupt of the lock's holder,
 * that freezes the machine. */
bool kernel_copy_can_deadlock(void);

/* The inode of jitctl's pid namespace. */
uint32_t kernel_pid_namespace(void);

/* Opens a perf event, disabled, that runs `program` unless that is -1. Fails with -1 and errno. */
int kernel_open_event(struct perf_event_attr attributes, pid_t tid, int cpu, int program);

/* The same for one that is on whenever the event `leader` is. */
int kernel_open_member(struct perf_event_attr attributes, pid_t tid, int cpu, int program,
                       int leader);

/* A link that runs a task iterator on the threads of `pid`, or on `tid`; the other is 0. Negative
 * on failure. */
int kernel_iterate(int program, pid_t pid, pid_t tid);
void kernel_run_iterator(int link);

/* Before Linux 6.1, such a link visits every task. */
bool kernel_iterates_one_thread(void);
