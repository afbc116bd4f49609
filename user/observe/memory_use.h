// SPDX-License-Identifier: MIT
/* A JVM's heap, allocation and resident memory over time. Nothing is probed. For one thread. */
#pragma once

#include "base/periodic.h"
#include "runtime/allocated.h"
#include "runtime/health.h"
#include "target/memory_limit.h"

enum {
    TOP_ALLOCATORS = 5
};

/* Plain data. Any figure may be HEALTH_UNKNOWN. */
struct memory_use {
    struct heap heap;
    struct memory_limit process;

    int64_t collections; /* since the VM started, as is the next */
    nanos pause_time;
    int64_t allocated; /* since jitctl began to watch */

    /* Over the last `span`. Rates are for a second. */
    nanos span;
    int64_t recent_collections;
    nanos recent_pause_time;
    int64_t recent_refaults;
    int64_t allocation_rate;
    struct allocator {
        char name[64]; /* cut short; the threads that share it are one entry */
        int64_t rate;  /* 0 after the last */
    } allocators[TOP_ALLOCATORS + 1];
};

/* Callers may read `use`, and change the share of `counting`. */
struct memory_watch {
    struct memory_use use;
    struct periodic counting; /* the threads' bytes, at some microseconds for each */

    const struct runtime *runtime;
    nanos window;
    struct allocation_reader *reader; /* NULL if allocations cannot be read */
    struct allocated allocated;
    GHashTable *threads; /* by tid */
    struct memory_mark {
        nanos time, pause_time;
        int64_t collections, allocated, refaults;
        int level;           /* of the cgroup that counted the refaults */
    } marks[2], counted;     /* where the older and the newer stretch begin, and the last count */
    struct vm_totals totals; /* at the last count */
    char *directory;
    nanos next_lookup;
};

/* Borrows the runtime. The span is from one to two windows once that much has passed; with a
 * window of 0, the time since the last poll. */
void memory_watch_init(struct memory_watch *watch, const struct runtime *runtime, nanos window);
void memory_watch_clear(struct memory_watch *watch);

void memory_watch_poll(struct memory_watch *watch, const struct health *health);
