/*
 * Watches one JVM over a sliding window, without stopping it or writing to it. For one thread.
 *
 *     observer = observer_new(runtime, window);
 *     observer_sample(observer, observation);     for each of the JVM's samples
 *     observer_poll(observer);                    every 0.1 to 2 s
 *     evidence = observer_evidence(observer);     whenever a diagnosis is wanted
 *     diagnosis = diagnose(evidence);
 *
 * A sample costs a hash lookup, a poll well under a millisecond, and the evidence a few.
 */
#pragma once

#include "diagnose/evidence.h"
#include "unwind/observation.h"

typedef struct observer Observer;

/* Borrows the runtime, and polls it once. `sampled` says whether samples will be given. */
struct observer *observer_new(const struct runtime *runtime, nanos window, bool sampled);
void observer_free(struct observer *observer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Observer, observer_free)

/* Samples of the profiler's cheap mode will do. A sample counts from the next poll on. */
void observer_sample(struct observer *observer, const struct observation *observation);

/* False if the JVM has exited. */
bool observer_poll(struct observer *observer);

/* The last poll's snapshot, and the verdict on the optimiser as of then. */
const struct health *observer_health(const struct observer *observer);
const struct optimiser_verdict *observer_verdict(const struct observer *observer);

/* What was seen in the window that ends at the last poll. It reads the JVM to name methods. */
struct evidence *observer_evidence(struct observer *observer);
