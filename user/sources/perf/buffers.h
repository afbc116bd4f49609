// SPDX-License-Identifier: MIT
/* A perf ring buffer for each CPU, read in the order of time. For one thread at a time. */
#pragma once

#include <linux/perf_event.h>

#include "sources/alarm.h"

/* What all events ask for. Other records than samples then end with the same. */
#define RECORD_STAMP (PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID)

struct stamp {
    uint32_t pid, tid;
    uint64_t time;
    uint64_t event; /* of an inherited one, that of its first ancestor */
};

struct record {
    const struct perf_event_header *header;
    struct stamp stamp;
    int cpu;
};

struct buffers;

/* Each has from `least` to `most` bytes, powers of two, as the limit on locked memory allows. One
 * that is half full rings the alarm. NULL with errno set on failure. */
struct buffers *buffers_open(int cpus, size_t least, size_t most, const struct alarm *alarm);
void buffers_close(struct buffers *buffers);

/* Opens a disabled event that writes to a CPU's buffer. Fails with -1 and errno. */
int buffers_open_event(const struct buffers *buffers, struct perf_event_attr attributes, int target,
                       int cpu, unsigned long flags);

/* Marks what is there now as what buffers_next is to give. */
void buffers_begin(struct buffers *buffers);

/* The oldest record, which lasts until the next call. False if there is none. */
bool buffers_next(struct buffers *buffers, struct record *record);
