// SPDX-License-Identifier: MIT
/* The sums of some samples, whatever their stacks. */
#pragma once

#include "profile/sample.h"

struct totals {
    uint64_t samples; /* with the failed and the cut */
    uint64_t failed, cut, lost;
    int64_t value, lost_value; /* of the samples, and of the lost ones */
    nanos counter_time;
    nanos sites_unknown_time; /* any part of which may be counter time too */
    nanos category_time[CATEGORY_UNKNOWN + 1];
    nanos state_time[JAVA_STATE_COUNT], idle_time; /* idle time is in no state */
};

void totals_add(struct totals *totals, const struct sample *sample);
void totals_add_many(struct totals *totals, const struct sample *sample, uint64_t count);
void totals_add_loss(struct totals *totals, const struct loss *loss);
void totals_merge(struct totals *totals, const struct totals *more);

/* False if `counter_time` may be far below the truth. It must then be given as unknown. */
bool totals_know_counters(const struct totals *totals);
