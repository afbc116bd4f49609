// SPDX-License-Identifier: MIT
/* Samples that outlive the call which they were lent to. */
#pragma once

#include "unwind/observation.h"
#include "unwind/raw_sample.h"

/* Free it with g_free. */
struct raw_sample *raw_sample_copy(const struct raw_sample *raw);

/* Counted by reference, as a GRcBox. */
struct sample *sample_keep(const struct sample *sample);
void sample_release(struct sample *sample); /* or NULL */
