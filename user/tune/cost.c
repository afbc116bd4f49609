// SPDX-License-Identifier: MIT
#include "tune/cost.h"

#include <math.h>

/* Fading by samples, not by time, gives a lightly loaded JVM as steady a figure as a busy one. */
enum {
    MEMORY = 500,
    ENOUGH = 50
};

static void span_add(struct cost_span *span, const struct sample *sample)
{
    span->all += sample->value;
    span->in_sites += sample->in_counter_site ? sample->value : 0;
    span->samples++;
}

static double span_share(const struct cost_span *span)
{
    return span->all ? (double)span->in_sites / (double)span->all : NAN;
}

void cost_add(struct cost *cost, const struct sample *sample)
{
    double time = (double)sample->value, fade = 1 - 1.0 / MEMORY;
    cost->recent = cost->recent * fade + time;
    cost->recent_in_sites = cost->recent_in_sites * fade + (sample->in_counter_site ? time : 0);
    cost->samples++;
    span_add(cost->changed ? &cost->after : &cost->before, sample);
}

void cost_note_change(struct cost *cost)
{
    cost->changed = true;
    cost->after = (struct cost_span){0};
}

double cost_recent(const struct cost *cost)
{
    return cost->samples >= ENOUGH && cost->recent > 0 ? cost->recent_in_sites / cost->recent : 0;
}

double cost_before(const struct cost *cost)
{
    return span_share(&cost->before);
}

double cost_after(const struct cost *cost)
{
    if (cost->changed && cost->after.samples >= ENOUGH)
        return span_share(&cost->after);
    return cost->recent > 0 ? cost->recent_in_sites / cost->recent : NAN;
}
