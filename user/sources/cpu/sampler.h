// SPDX-License-Identifier: MIT
/*
 * CPU-time samples of any number of targets, from BPF or else from perf events alone (feed.h).
 * Threads are covered from their birth, in whichever pid namespace. The timers run only while there
 * is a target. One thread at a time may drain; the other calls are thread-safe, and may be made
 * from a handler.
 *
 *     poll({sampler_fd(sampler), interrupt_fd()});
 *     sampler_drain(sampler, &handlers);
 */
#pragma once

#include "sources/cpu/sampling.h"
#include "target/target.h"

typedef struct sampler Sampler;

/* It uses CAP_PERFMON for as long as it is open: CPUs may come online. */
struct sampler *sampler_open(const struct sampler_options *options, GError **error);
void sampler_close(struct sampler *sampler);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sampler, sampler_close)

/* NULL if it samples by BPF. Otherwise a clause that names the obstacle, then the remedy. */
const char *sampler_why_no_bpf(const struct sampler *sampler);

/* Keeps no pointer to the target. Remove each target, also one that has exited. Samples that were
 * taken before the removal may still arrive. */
bool sampler_add(struct sampler *sampler, const struct target *target, GError **error);
void sampler_remove(struct sampler *sampler, pid_t pid);

/* Starts a command, found on PATH, as a target that is sampled from its exec. Returns its pid, for
 * the caller to wait for, or -1. */
pid_t sampler_spawn(struct sampler *sampler, char *const *argv, GError **error);

/* Whether a process is a target, or is followed. */
bool sampler_has(const struct sampler *sampler, pid_t pid);

/* How many descendants there have been, and for how many of them the kernel had no memory. */
uint64_t sampler_forks(const struct sampler *sampler);
uint64_t sampler_missed_forks(const struct sampler *sampler);

/*
 * Says where a thread's stack is and what else to copy with its samples. Those
 * sampled least lately are forgotten beyond 16,384. A thread with no description still gets
 * its whole stack, up to its thread-local storage, where glibc and musl end it.
 */
void sampler_describe_thread(struct sampler *sampler, pid_t pid, pid_t inner_tid,
                             const struct thread_description *description);

/* The same for each of `threads` (struct described_thread), which it frees. */
void sampler_describe_threads(struct sampler *sampler, pid_t pid, GArray *threads);

/* Gives an object that is yet to be loaded the sampler's buffer, targets and threads, in place of
 * its own maps from bpf/capture.h and bpf/targets.h. False with errno set on failure. */
struct bpf_object;
bool sampler_share(const struct sampler *sampler, struct bpf_object *object);

/* From now on, it is time to drain on each multiple of this. */
void sampler_set_latency(struct sampler *sampler, nanos latency);

/* Readable when it is time to drain: the latency has passed, or the buffer is filling up. */
int sampler_fd(const struct sampler *sampler);

/* Hands over what is waiting, and keeps the rate. Never blocks, and returns even if samples come
 * faster than they are handled. Returns the number of the clock's samples. */
size_t sampler_drain(struct sampler *sampler, const struct sampler_handlers *handlers);

/* Stops sampling for good, so that one more drain gets everything. */
void sampler_stop(struct sampler *sampler);

/* Changes the rate of a sampler that has one, to no more than it was opened with. */
void sampler_set_rate(struct sampler *sampler, double rate);

/* The CPU time between samples at present. */
nanos sampler_period(struct sampler *sampler);

/* The time spent in the BPF program so far, on all CPUs. */
nanos sampler_kernel_time(const struct sampler *sampler);
