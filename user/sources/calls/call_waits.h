// SPDX-License-Identifier: MIT
/* The waits of threads that are in a traced call, kept until it is known whether that was slow. */
#pragma once

#include "unwind/observation.h"
#include "unwind/raw_sample.h"

struct call_waits;

struct call_waits *call_waits_new(void);
void call_waits_free(struct call_waits *waits);

/* Takes a sample that is SAMPLE_OF_WAITS. Each thread keeps its longest waits. */
void call_waits_take(struct call_waits *waits, const struct raw_sample *raw);

typedef const struct observation *wait_observer(const struct raw_sample *raw, void *context);

/* Adds up the waits in the call that `raw` ends by state and Java stack, the longest first. NULL if
 * there were none. */
struct profile *call_waits_of(struct call_waits *waits, const struct raw_sample *raw,
                              wait_observer *observe, void *context);
