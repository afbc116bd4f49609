// SPDX-License-Identifier: MIT
#include "diagnose/evidence.h"

static const double idle_cpus = 0.05;

static void clear_method(void *element)
{
    struct hot_method *method = element;
    g_free(method->name);
    g_free(method->trap_reasons);
    g_free(method->trap_lines);
}

static void clear_spot(void *element)
{
    struct hot_spot *spot = element;
    g_free(spot->method);
    g_free(spot->receivers);
    g_free(spot->thread);
}

static void clear_stale_call(void *element)
{
    struct stale_call *call = element;
    g_free(call->method);
    g_free(call->classes);
}

static void clear_throw(void *element)
{
    struct hot_throw *hot = element;
    g_free(hot->method);
    g_free(hot->user);
}

static void clear_place(void *element)
{
    struct work_place *place = element;
    g_free(place->method);
    g_free(place->call);
}

static GArray *owning_array(guint element_size, GDestroyNotify clear)
{
    GArray *array = g_array_new(FALSE, TRUE, element_size);
    g_array_set_clear_func(array, clear);
    return array;
}

struct evidence *evidence_new(void)
{
    struct evidence *evidence = g_new0(struct evidence, 1);
    evidence->methods = owning_array(sizeof(struct hot_method), clear_method);
    evidence->traps = owning_array(sizeof(struct hot_spot), clear_spot);
    evidence->calls = owning_array(sizeof(struct hot_spot), clear_spot);
    evidence->waits = waits_new();
    evidence->links = owning_array(sizeof(struct call_link), NULL);
    evidence->stale_calls = owning_array(sizeof(struct stale_call), clear_stale_call);
    evidence->throws = owning_array(sizeof(struct hot_throw), clear_throw);
    evidence->stalls = owning_array(sizeof(struct hot_spot), clear_spot);
    evidence->late_in_loops = owning_array(sizeof(struct hot_spot), clear_spot);
    evidence->late_in_vm = owning_array(sizeof(struct hot_spot), clear_spot);
    evidence->parties = parties_new();
    evidence->allocators = owning_array(sizeof(struct hot_spot), clear_spot);
    evidence->allocated_classes = owning_array(sizeof(struct hot_spot), clear_spot);
    for (int kind = 0; kind < WORK_KINDS; kind++)
        evidence->work[kind].places = owning_array(sizeof(struct work_place), clear_place);
    return evidence;
}

void evidence_free(struct evidence *evidence)
{
    if (!evidence)
        return;
    g_array_unref(evidence->methods);
    g_array_unref(evidence->traps);
    g_array_unref(evidence->calls);
    waits_free(evidence->waits);
    g_array_unref(evidence->links);
    g_array_unref(evidence->stale_calls);
    g_array_unref(evidence->throws);
    g_array_unref(evidence->stalls);
    g_array_unref(evidence->late_in_loops);
    g_array_unref(evidence->late_in_vm);
    g_array_unref(evidence->parties);
    g_array_unref(evidence->allocators);
    g_array_unref(evidence->allocated_classes);
    for (int kind = 0; kind < WORK_KINDS; kind++)
        g_array_unref(evidence->work[kind].places);
    g_free(evidence->polymorphic);
    g_free(evidence->baseline.task_method);
    g_free(evidence->optimiser.task_method);
    g_free(evidence);
}

double evidence_cpus(const struct evidence *evidence, nanos time)
{
    return (double)time / (double)MAX(evidence->length, 1);
}

double evidence_allowed_cpus(const struct evidence *evidence)
{
    return evidence->quota.cpus > 0 ? MIN(evidence->quota.cpus, evidence->cpus) : evidence->cpus;
}

double evidence_spare_cpus(const struct evidence *evidence)
{
    return MAX(evidence_allowed_cpus(evidence) - evidence_cpus(evidence, evidence->cpu), 0);
}

double evidence_share(const struct evidence *evidence, nanos time)
{
    return MIN((double)time / (double)MAX(evidence->samples.value, 1), 1);
}

bool evidence_idle(const struct evidence *evidence)
{
    return evidence_cpus(evidence, evidence->cpu) < idle_cpus;
}

double evidence_waiting(const struct evidence *evidence)
{
    nanos wanted = evidence->thread_cpu + evidence->thread_wait;
    return MIN((double)evidence->thread_wait / (double)MAX(wanted, 1), 0.999);
}

bool evidence_recurs(const struct evidence *evidence, enum work_kind kind)
{
    const struct hot_work *work = &evidence->work[kind];
    return work->slices >= 3 && work->last - work->first >= evidence->length / 2;
}

bool evidence_may_optimise(const struct evidence *evidence)
{
    return evidence->health.top_tier >= evidence->tiers.first_optimised;
}

static nanos sum(const nanos *times, int first, int last)
{
    nanos total = 0;
    for (int tier = first; tier <= last; tier++)
        total += times[tier];
    return total;
}

nanos optimised_time(const struct evidence *evidence, const nanos by_tier[TIER_COUNT])
{
    return sum(by_tier, evidence->tiers.first_optimised, TIER_TOP);
}

nanos unoptimised_time(const struct evidence *evidence, const nanos by_tier[TIER_COUNT])
{
    return sum(by_tier, TIER_INTERPRETER, evidence->tiers.first_optimised - 1);
}

nanos compiled_time(const struct hot_method *method)
{
    return sum(method->tier_time, TIER_INTERPRETER + 1, TIER_TOP);
}
