// SPDX-License-Identifier: MIT
#include "runtime/inspect.h"

static void clear_outcome(void *outcome)
{
    g_free(((struct outcome *)outcome)->type);
}

static void clear_point(void *point)
{
    g_free(((struct profile_point *)point)->callee);
    g_array_unref(((struct profile_point *)point)->outcomes);
    g_clear_pointer(&((struct profile_point *)point)->terms, g_array_unref);
}

static struct method_profile *read_profile(const struct runtime *runtime, struct memory *memory,
                                           taddr method, bool only_traps)
{
    struct method_profile *profile = g_new(struct method_profile, 1);
    *profile = (struct method_profile){
        .totals.method = method,
        .only_traps = only_traps,
        .points = g_array_new(FALSE, FALSE, sizeof(struct profile_point)),
        .traps = g_array_new(FALSE, FALSE, sizeof(struct trap_total)),
        .trap_places = g_array_new(FALSE, FALSE, sizeof(struct trap_place)),
        .words = g_array_new(FALSE, FALSE, sizeof(taddr)),
    };
    g_array_set_clear_func(profile->points, clear_point);
    runtime_totals(runtime, memory, &profile->totals, 1);
    runtime->ops->inspect->profile(runtime, memory, profile);
    return profile;
}

struct method_profile *runtime_profile(const struct runtime *runtime, struct memory *memory,
                                       taddr method)
{
    return read_profile(runtime, memory, method, false);
}

struct method_profile *runtime_traps(const struct runtime *runtime, struct memory *memory,
                                     taddr method)
{
    return read_profile(runtime, memory, method, true);
}

void method_profile_free(struct method_profile *profile)
{
    if (!profile)
        return;
    g_array_unref(profile->points);
    g_array_unref(profile->traps);
    g_array_unref(profile->trap_places);
    g_array_unref(profile->words);
    g_free(profile);
}

uint64_t point_passes(const struct profile_point *point)
{
    uint64_t passes = point->other.value;
    for (guint i = 0; i < point->outcomes->len; i++)
        passes += g_array_index(point->outcomes, struct outcome, i).count.value;
    return passes;
}

struct profile_point *profile_add_point(struct method_profile *profile, enum point_kind kind)
{
    struct profile_point point = {
        .kind = kind,
        .outcomes = g_array_new(FALSE, FALSE, sizeof(struct outcome)),
    };
    g_array_set_clear_func(point.outcomes, clear_outcome);
    g_array_append_val(profile->points, point);
    return &g_array_index(profile->points, struct profile_point, profile->points->len - 1);
}

const struct profile_point *profile_point_at(const struct method_profile *profile, int bci)
{
    for (guint i = 0; i < profile->points->len; i++)
        if (g_array_index(profile->points, struct profile_point, i).bci == bci)
            return &g_array_index(profile->points, struct profile_point, i);
    return NULL;
}
