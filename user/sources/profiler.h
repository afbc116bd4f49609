// SPDX-License-Identifier: MIT
/*
 * Samples of some measures from any number of JVMs, unwound, named and classified. For one thread
 * at a time, and not to be called from its own handlers. Commands use it through observe/session.h.
 */
#pragma once

#include "sources/process_tree.h"
#include "sources/source.h"

typedef struct profiler Profiler;

struct profiler *profiler_open(const struct profiler_options *options, GError **error);
void profiler_close(struct profiler *profiler);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Profiler, profiler_close)

/* Borrows the runtime until profiler_remove or profiler_close. Remove each JVM that has exited.
 * Samples that were not drained before the removal are dropped, and those that were held back go
 * to the handlers of the last drain. */
bool profiler_add(struct profiler *profiler, const struct runtime *runtime, GError **error);
void profiler_remove(struct profiler *profiler, pid_t pid);

/* Has the measures that are sampled on demand sampled in that JVM, until the instant. */
bool profiler_demand(struct profiler *profiler, pid_t pid, nanos until, GError **error);

/* Starts the command of a profiler that is `of_command`. It is sampled from its exec, with all its
 * descendants. Returns its pid, to be waited for, or -1. Origins last until profiler_close. */
pid_t profiler_spawn(struct profiler *profiler, char *const *argv, struct jvm_handler handler,
                     GError **error);

/* Readable when it is time to drain. */
int profiler_fd(const struct profiler *profiler);

/* Hands over what is waiting, without blocking. Returns the number of the CPU clock's samples. */
size_t profiler_drain(struct profiler *profiler, const struct profiler_handlers *handlers);

/* The same, with the waits that still go on. A drain hands those over only now and then. */
void profiler_flush(struct profiler *profiler, const struct profiler_handlers *handlers);

/* With `tick_share`, the part of the drains' CPU time that it pays for. */
nanos profiler_tick_cost(const struct profiler *profiler);

/* False once it has processes and all have exited (for a command, see process_tree_goes_on). */
bool profiler_goes_on(const struct profiler *profiler);

/* Stops sampling for good and hands over the rest. */
void profiler_finish(struct profiler *profiler, const struct profiler_handlers *handlers);

/* For sampler_period and sampler_kernel_time. */
struct sampler *profiler_sampler(const struct profiler *profiler);
