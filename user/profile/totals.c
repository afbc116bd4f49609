// SPDX-License-Identifier: MIT
#include "profile/totals.h"

void totals_add_many(struct totals *totals, const struct sample *sample, uint64_t count)
{
    totals->samples += count;
    totals->failed += sample->failed * count;
    totals->cut += sample->cut * count;
    *(sample->idle ? &totals->idle_time : &totals->state_time[sample->state]) += sample->value;
    totals->value += sample->value;
    totals->counter_time += sample->in_counter_site ? sample->value : 0;
    totals->sites_unknown_time += sample->sites_unknown ? sample->value : 0;
    totals->category_time[sample->category] += sample->value;
}

void totals_add(struct totals *totals, const struct sample *sample)
{
    totals_add_many(totals, sample, (uint64_t)sample->repeats + 1);
}

void totals_add_loss(struct totals *totals, const struct loss *loss)
{
    totals->lost += loss->count;
    totals->lost_value += loss->value;
}

void totals_merge(struct totals *totals, const struct totals *more)
{
    totals->samples += more->samples;
    totals->failed += more->failed;
    totals->cut += more->cut;
    totals->lost += more->lost;
    totals->value += more->value;
    totals->counter_time += more->counter_time;
    totals->sites_unknown_time += more->sites_unknown_time;
    totals->lost_value += more->lost_value;
    for (size_t i = 0; i <= CATEGORY_UNKNOWN; i++)
        totals->category_time[i] += more->category_time[i];
    for (size_t i = 0; i < JAVA_STATE_COUNT; i++)
        totals->state_time[i] += more->state_time[i];
    totals->idle_time += more->idle_time;
}

/* On any VM a body is now and then freed before it is read. That is borne if it can add little. */
bool totals_know_counters(const struct totals *totals)
{
    nanos little = MAX(totals->counter_time / 10, totals->value / 100);
    return totals->sites_unknown_time <= (totals->counter_time ? little : 0);
}
