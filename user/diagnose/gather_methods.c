// SPDX-License-Identifier: MIT
/* Looks closely at the few methods that stand out in an observer's window. */
#include "base/stable.h"
#include "diagnose/gather.h"
#include "runtime/inspect.h"

enum {
    HOT_METHODS = 32,
    HOT_SPOTS = 8,
    LISTED = 6, /* reasons or lines of one method */
};

static const double polymorphic_share = 0.01; /* of the CPU time; a call's cost is in its callee */

char *gather_name(struct observer *observer, taddr method)
{
    g_autofree char *name = runtime_method_name(observer->runtime, observer->memory, method);
    return name ? stable_name(name) : NULL;
}

static void list_add(char **list, const char *item)
{
    char *longer = *list ? g_strconcat(*list, ", ", item, NULL) : g_strdup(item);
    g_free(*list);
    *list = longer;
}

static void describe_traps(const struct method_profile *profile, struct hot_method *method)
{
    for (guint i = 0; i < MIN(profile->traps->len, LISTED); i++)
        list_add(&method->trap_reasons, g_array_index(profile->traps, struct trap_total, i).reason);

    int listed = 0, last = 0;
    for (guint i = 0; i < profile->trap_places->len && listed <= LISTED; i++) {
        int line = g_array_index(profile->trap_places, struct trap_place, i).line;
        if (line == 0 || line == last)
            continue;
        g_autofree char *text = g_strdup_printf("%d", last = line);
        list_add(&method->trap_lines, listed++ < LISTED ? text : "...");
    }
}

static void add_hot_method(struct observer *observer, Locations *locations,
                           const struct location *location, GArray *methods)
{
    struct hot_method method = {
        .address = location->method,
        .name = gather_name(observer, location->method),
        .counter_time = location->amounts[AMOUNT_COUNTERS],
        .deopt_time = location->amounts[AMOUNT_DEOPT],
        .compile_time = location->amounts[AMOUNT_COMPILE],
        .patched_time = location->amounts[AMOUNT_PATCHED],
        .runtime_time = location->amounts[AMOUNT_RUNTIME],
        .uncompiled_time = location->amounts[AMOUNT_UNCOMPILED],
        .unoptimised_time = location->amounts[AMOUNT_UNOPTIMISED],
        .bodies = locations_count(locations, location->method, AMOUNT_BODY),
        .loop_bodies = locations_count(locations, location->method, AMOUNT_LOOP_BODY),
        .profiled_bodies = locations_count(locations, location->method, AMOUNT_PROFILED_BODY),
    };
    if (!method.name)
        return;
    memcpy(method.tier_time, location->amounts, sizeof method.tier_time);
    health_method_limits(observer->reader, location->method, &method.limits);

    g_autoptr(MethodProfile) profile =
        runtime_traps(observer->runtime, observer->memory, location->method);
    struct trap_reading now = trap_reading_of(observer, profile, clock_now());
    const struct trap_reading *before = observer_traps(observer, location->method, false);
    method.decompiles = now.decompiles;
    if (before && now.decompiles >= before->decompiles && now.traps >= before->traps) {
        method.profile_span = now.time - before->time;
        method.new_decompiles = now.decompiles - before->decompiles;
        method.new_traps = now.traps - before->traps;
        method.new_branch_traps =
            MAX(now.branch_traps, before->branch_traps) - before->branch_traps;
    }
    describe_traps(profile, &method);
    g_array_append_val(methods, method);
}

static void describe_location(struct observer *observer, const struct location *location,
                              struct hot_spot *spot)
{
    struct method_limits limits;
    health_method_limits(observer->reader, location->method, &limits);
    spot->recompiles_spent = limits.recompiles_spent;
    g_autoptr(MethodProfile) profile =
        runtime_profile(observer->runtime, observer->memory, location->method);
    for (guint i = 0; i < profile->points->len; i++) {
        const struct profile_point *point =
            &g_array_index(profile->points, struct profile_point, i);
        if (point->bci != location->bci)
            continue;
        spot->at_branch |= point->kind == POINT_BRANCH;
        for (guint j = 0; point->kind == POINT_CALL && j < MIN(point->outcomes->len, LISTED); j++)
            list_add(&spot->receivers,
                     g_array_index(point->outcomes, struct outcome, j).type ?: "?");
    }
}

static void describe_latecomer(const struct observer *observer, const struct location *location,
                               struct hot_spot *spot)
{
    const struct dump *dump = observer->waits.dump;
    spot->allocates = location->amounts[AMOUNT_LATE_ALLOCATING] > 0;
    for (guint i = 0; dump && i < dump->threads->len && !spot->thread; i++) {
        const struct dumped_thread *thread = dump->threads->pdata[i];
        if (location->method == observer->census.late_method &&
            thread->ref.inner_tid == observer->census.late_tid)
            spot->thread = g_strdup(thread->name);
    }
}

static void add_spots(struct observer *observer, Locations *locations, enum amount amount,
                      double divisor, GArray *spots)
{
    g_autoptr(GPtrArray) top = locations_top(locations, amount, HOT_SPOTS);
    for (guint i = 0; i < top->len; i++) {
        const struct location *location = top->pdata[i];
        struct hot_spot spot = {
            .address = location->method,
            .bci = location->bci,
            .method = gather_name(observer, location->method),
            .line = location->bci < 0
                        ? 0
                        : health_line(observer->reader, location->method, location->bci),
            .amount = (double)location->amounts[amount] / MAX(divisor, 1),
        };
        if (!spot.method)
            continue;
        if (amount == AMOUNT_DISPATCH || amount == AMOUNT_TRAP)
            describe_location(observer, location, &spot);
        if (amount == AMOUNT_LATE_IN_LOOP || amount == AMOUNT_LATE_IN_VM)
            describe_latecomer(observer, location, &spot);
        g_array_append_val(spots, spot);
    }
}

static bool has_polymorphic_call(struct observer *observer, taddr method)
{
    g_autoptr(MethodProfile) profile = runtime_profile(observer->runtime, observer->memory, method);
    for (guint i = 0; i < profile->points->len; i++) {
        const struct profile_point *point =
            &g_array_index(profile->points, struct profile_point, i);
        if (point->kind == POINT_CALL && point->full &&
            (point->other_unknown || point->other.value > point_passes(point) / 10))
            return true;
    }
    return false;
}

static char *find_polymorphic(struct observer *observer, Locations *locations, enum amount amount,
                              const struct evidence *evidence)
{
    g_autoptr(GPtrArray) top = locations_top(locations, amount, HOT_SPOTS);
    for (guint i = 0; i < top->len; i++) {
        const struct location *location = top->pdata[i];
        if (evidence_share(evidence, location->amounts[amount]) >= polymorphic_share &&
            has_polymorphic_call(observer, location->method))
            return gather_name(observer, location->method);
    }
    return NULL;
}

void gather_methods(struct observer *observer, Locations *locations,
                    const struct census_totals *census, struct evidence *evidence)
{
    g_autoptr(GPtrArray) hottest = locations_top(locations, AMOUNT_METHOD, HOT_METHODS);
    for (guint i = 0; i < hottest->len; i++)
        add_hot_method(observer, locations, hottest->pdata[i], evidence->methods);
    add_spots(observer, locations, AMOUNT_TRAP, (double)evidence->length, evidence->traps);
    add_spots(observer, locations, AMOUNT_DISPATCH, (double)evidence->length, evidence->calls);
    add_spots(observer, locations, AMOUNT_STALLED, census->censuses, evidence->stalls);
    add_spots(observer, locations, AMOUNT_LATE_IN_LOOP, census->late, evidence->late_in_loops);
    add_spots(observer, locations, AMOUNT_LATE_IN_VM, census->late, evidence->late_in_vm);
    evidence->polymorphic =
        find_polymorphic(observer, locations, AMOUNT_INLINED, evidence)
            ?: find_polymorphic(observer, locations, (enum amount)TIER_TOP, evidence);
}
