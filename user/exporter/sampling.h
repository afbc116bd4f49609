/* The one profiler that serves every JVM. Thread-safe. */
#pragma once

#include "exporter/options.h"
#include "sources/cpu/profiler.h"

typedef struct sampling Sampling;

/* The handlers run one at a time, on any thread that calls sampling_drain. */
struct sampling *sampling_open(const struct exporter_options *options,
                               const struct profiler_handlers *handlers, GError **error);
void sampling_close(struct sampling *sampling);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sampling, sampling_close)

bool sampling_add(struct sampling *sampling, const struct runtime *runtime, GError **error);

/* Hands over the JVM's last samples first. */
void sampling_remove(struct sampling *sampling, pid_t pid);

/* Readable when it is time to drain. */
int sampling_fd(const struct sampling *sampling);

/* Hands over the samples that wait. False if another thread keeps the profiler for a second. */
bool sampling_drain(struct sampling *sampling);

/* These never wait for the profiler. */
nanos sampling_period(const struct sampling *sampling);
nanos sampling_kernel_time(const struct sampling *sampling);
