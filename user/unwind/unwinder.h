// SPDX-License-Identifier: MIT
/*
 * Turns raw samples of one target into stacks. For one thread at a time.
 *
 * From the JVM it reads only what describes code, once for each address. It remembers up to 32,768
 * addresses, and then starts afresh. A library is opened through /proc/PID/map_files, so one that
 * was deleted, replaced or is in a container is still the right one. Without the capability for
 * that, it is opened by its path under the target's root, or else unwound from the target's memory,
 * without names. Where native code cannot be unwound, the walk goes on from the VM's note of the
 * last Java frame, which is copied with the sample.
 */
#pragma once

#include "unwind/observation.h"
#include "unwind/raw_sample.h"

struct unwinder_options {
    size_t cache_size; /* these two as in profiler.h */
    bool no_counter_sites;
    nanos recheck;         /* how long a thread's name is trusted, if over a second */
    struct memory *memory; /* NULL for the target's own */
};

typedef struct unwinder Unwinder;

/* Borrows the target and what the options point to. It knows only native code until it is given a
 * runtime. */
struct unwinder *unwinder_new(struct target *target, const struct unwinder_options *options);
void unwinder_free(struct unwinder *unwinder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Unwinder, unwinder_free)

/* Borrows the target's runtime. Call it once. Fails if the VM's frames cannot be read. */
bool unwinder_set_runtime(struct unwinder *unwinder, const struct runtime *runtime, GError **error);
const struct runtime *unwinder_runtime(const struct unwinder *unwinder); /* or NULL */

/* Some of the VM's threads (struct described_thread), so that a source can copy the right memory
 * with their first samples. Needs a runtime. */
GArray *unwinder_threads(struct unwinder *unwinder);

/* Call it soon after the sample was taken, while its bodies and classes are still there. A sample
 * without SAMPLE_HAS_STACKS gives only its leaf. The result holds until the next call. */
const struct observation *unwinder_observe(struct unwinder *unwinder, const struct raw_sample *raw);

/* The same, as far as DETAIL_BODY of profiler.h goes. */
const struct observation *unwinder_locate(struct unwinder *unwinder, const struct raw_sample *raw);
