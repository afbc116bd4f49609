// SPDX-License-Identifier: MIT
#include "exporter/cpu_split.h"

void cpu_split_add(struct cpu_split *split, const struct sample *sample)
{
    totals_add(&split->sampled, sample);
    totals_add(&split->recent, sample);
}

void cpu_split_skip(struct cpu_split *split, nanos cpu_time)
{
    split->settled = split->unknown_time = MAX(cpu_time, 0);
}

void cpu_split_settle(struct cpu_split *split, nanos cpu_time)
{
    nanos used = cpu_time - split->settled;
    if (used <= 0)
        return;
    split->settled = cpu_time;
    if (split->recent.value > 0)
        split->mix = split->recent;
    split->recent = (struct totals){0};

    const struct totals *mix = &split->mix;
    if (mix->value == 0) {
        split->unknown_time += used;
        return;
    }
    double scale = (double)used / (double)mix->value;
    for (size_t i = 0; i < CATEGORY_COUNT; i++)
        split->category_time[i] += (nanos)(scale * (double)mix->category_time[i]);
    split->counter_time += (nanos)(scale * (double)mix->counter_time);
}
