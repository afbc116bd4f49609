// SPDX-License-Identifier: MIT
/* What is asked of the kernel's own samples, and how one becomes a raw sample. */
#pragma once

#include "sources/perf/roster.h"

struct decoded {
    struct raw_sample sample; /* but for its value */
    const struct frame *kernel_frames[SAMPLE_KERNEL_FRAMES];
};

struct perf_event_attr decode_attributes(enum sampler_mode mode, nanos period, bool sees_kernel);

/* It points into the record. */
void decode_sample(struct decoded *decoded, enum sampler_mode mode, const struct record *record,
                   const struct listed_thread *thread);

/* A sample that stands for a process's time in the kernel, of which no more is known. */
void decode_unseen(struct decoded *decoded, pid_t pid, nanos time);
