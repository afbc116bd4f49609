// SPDX-License-Identifier: MIT
/*
 * ## counters
 *
 * `pid`, `duration_seconds`, and `methods`, the busiest first, one a line. Each has:
 *
 * - `method`, `signature`, `tier`, and `osr_tier`, which is that of its running loops.
 * - `invocations`, `invocations_per_second`, `loops`, `loops_per_second`, `wrapped`.
 * - `frozen`: `optimised`, `no counters`, `patched` or `null`.
 * - `profile`: `read`; `none` if the VM has not started one; `unknown` if it is not as expected;
 *   `not read` without a METHOD (`'*'` reads all). Unless it is `read`, the lists below are empty.
 * - `branches`: `bci`, `line`, `taken`, `taken_per_second`, `taken_line`, `not_taken`,
 *   `not_taken_per_second`, `not_taken_line`.
 * - `switches`: `bci`, `line`, `interpreter_only`, and `cases` with `key` (`null` for the default),
 *   `line`, `count` and `per_second`.
 * - `calls`: `bci`, `line`, `callee`, `other`, `other_per_second`, and `receivers` with `class`,
 *   `count` and `per_second`.
 * - `direct_calls`, which have one fixed target: `bci`, `line`, `callee`, `count`, `per_second`.
 * - `blocks`, only on OpenJ9: `bci`, `line`, `count`, `per_second`, and `derived` if the count is a
 *   sum or difference of others.
 * - `type_checks`: `bci`, `line`, `kind`, `types` (as `receivers`), `other`, `failed`, `null_seen`.
 * - `traps`: `reason`, `count`, `saturated`.
 * - `trap_places`: `bci`, `line`, `reason`, `recompiled`.
 * - `decompiles`: how often optimised code was discarded.
 */
#include "report/counters.h"

#include "report/members.h"

static json_t *json_count(uint64_t count)
{
    return json_integer((json_int_t)MIN(count, INT64_MAX));
}

static json_t *json_line(int line)
{
    return line ? json_integer(line) : json_null();
}

/* Sets "NAME" and "RATE_NAME". */
static void set_count(json_t *object, const char *name, const char *rate_name,
                      const struct rates *rates, struct count count)
{
    json_object_set_new(object, name, json_count(count.value));
    json_object_set_new(object, rate_name, json_rounded(rates_of_count(rates, count), 1));
}

static void describe_branch(json_t *object, const struct rates *rates,
                            const struct profile_point *point)
{
    const struct outcome *sides = (const struct outcome *)point->outcomes->data;
    set_count(object, "taken", "taken_per_second", rates, sides[0].count);
    set_count(object, "not_taken", "not_taken_per_second", rates, sides[1].count);
    json_object_set_new(object, "taken_line", json_line(sides[0].line));
    json_object_set_new(object, "not_taken_line", json_line(sides[1].line));
}

static void describe_switch(json_t *object, const struct rates *rates,
                            const struct profile_point *point)
{
    json_t *cases = json_array();
    json_object_set_new(object, "cases", cases);
    for (guint i = 0; i < point->outcomes->len; i++) {
        const struct outcome *outcome = &g_array_index(point->outcomes, struct outcome, i);
        json_t *key = outcome->has_key ? json_integer(outcome->key) : json_null();
        json_t *entry = json_pack("{so so}", "key", key, "line", json_line(outcome->line));
        set_count(entry, "count", "per_second", rates, outcome->count);
        json_array_append_new(cases, entry);
    }
    json_object_set_new(object, "interpreter_only", json_boolean(point->interpreter_only));
}

static json_t *types_json(const struct rates *rates, const struct profile_point *point)
{
    json_t *types = json_array();
    for (guint i = 0; i < point->outcomes->len; i++) {
        const struct outcome *outcome = &g_array_index(point->outcomes, struct outcome, i);
        json_t *entry = json_pack("{so}", "class", json_text(outcome->type));
        set_count(entry, "count", "per_second", rates, outcome->count);
        json_array_append_new(types, entry);
    }
    return types;
}

static void describe_call(json_t *object, const struct rates *rates,
                          const struct profile_point *point)
{
    json_object_set_new(object, "receivers", types_json(rates, point));
    set_count(object, "other", "other_per_second", rates, point->other);
}

static void describe_direct_call(json_t *object, const struct rates *rates,
                                 const struct profile_point *point)
{
    set_count(object, "count", "per_second", rates, point->other);
}

static void describe_block(json_t *object, const struct rates *rates,
                           const struct profile_point *point)
{
    describe_direct_call(object, rates, point);
    json_object_set_new(object, "derived", json_boolean(point->terms));
    if (point->terms)
        json_object_set_new(object, "per_second",
                            json_rounded(rates_of_terms(rates, point->terms), 1));
}

static void describe_type_check(json_t *object, const struct rates *rates,
                                const struct profile_point *point)
{
    json_object_update_new(
        object,
        json_pack("{ss so so so sb}", "kind", point->operation, "types", types_json(rates, point),
                  "other", point->other_unknown ? json_null() : json_count(point->other.value),
                  "failed", json_count(point->failed), "null_seen", point->null_seen));
}

/* A method's lists of points. */
static const struct list {
    const char *name;
    enum point_kind kind;
    bool dynamic;
    void (*describe)(json_t *object, const struct rates *rates, const struct profile_point *point);
} lists[] = {
    {"branches", POINT_BRANCH, false, describe_branch},
    {"switches", POINT_SWITCH, false, describe_switch},
    {"calls", POINT_CALL, true, describe_call},
    {"direct_calls", POINT_CALL, false, describe_direct_call},
    {"blocks", POINT_BLOCK, false, describe_block},
    {"type_checks", POINT_TYPE_CHECK, false, describe_type_check},
};

static json_t *points_json(const struct list *list, const struct rates *rates,
                           const struct method_profile *profile)
{
    json_t *points = json_array();
    for (guint i = 0; profile && i < profile->points->len; i++) {
        const struct profile_point *point =
            &g_array_index(profile->points, struct profile_point, i);
        if (point->kind != list->kind || point->dynamic != list->dynamic)
            continue;
        json_t *object = json_pack("{si so}", "bci", point->bci, "line", json_line(point->line));
        if (point->kind == POINT_CALL)
            json_object_set_new(object, "callee", json_text(point->callee));
        list->describe(object, rates, point);
        json_array_append_new(points, object);
    }
    return points;
}

static json_t *traps_json(const struct method_profile *profile)
{
    json_t *totals = json_array(), *places = json_array();
    for (guint i = 0; profile && i < profile->traps->len; i++) {
        const struct trap_total *total = &g_array_index(profile->traps, struct trap_total, i);
        json_array_append_new(totals, json_pack("{ss si sb}", "reason", total->reason, "count",
                                                total->count, "saturated", total->saturated));
    }
    for (guint i = 0; profile && i < profile->trap_places->len; i++) {
        const struct trap_place *place = &g_array_index(profile->trap_places, struct trap_place, i);
        json_array_append_new(places, json_pack("{si so ss sb}", "bci", place->bci, "line",
                                                json_line(place->line), "reason", place->reason,
                                                "recompiled", place->recompiled));
    }
    return json_pack("{so so}", "traps", totals, "trap_places", places);
}

static json_t *method_json(const struct rates *rates, const struct counted_method *method)
{
    static const char *const states[] = {
        [PROFILE_NONE] = "none",
        [PROFILE_UNKNOWN] = "unknown",
        [PROFILE_READ] = "read",
    };
    const struct method_totals *totals = &method->totals;
    const struct json_member members[] = {
        {"method", json_text(method->name)},
        {"signature", json_text(method->signature)},
        {"tier", json_integer(counted_tier(totals))},
        {"osr_tier", totals->osr_tier ? json_integer(totals->osr_tier) : json_null()},
        {"frozen", json_text(frozen_word(method->frozen))},
        {"invocations", json_count(totals->invocations.value)},
        {"invocations_per_second", json_rounded(method->invocation_rate, 1)},
        {"loops", json_count(totals->loops.value)},
        {"loops_per_second", json_rounded(method->loop_rate, 1)},
        {"wrapped", json_boolean(totals->invocations.wrapped || totals->loops.wrapped)},
        {"decompiles", json_integer(totals->decompiles)},
        {"profile", json_string(method->profile ? states[method->profile->state] : "not read")},
    };
    json_t *object = json_members(members, G_N_ELEMENTS(members));
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        json_object_set_new(object, lists[i].name, points_json(&lists[i], rates, method->profile));
    json_object_update_new(object, traps_json(method->profile));
    return object;
}

/* One method at a time: as a single tree, 100,000 of them would take hundreds of megabytes. */
void counters_print_json(const struct counters *counters, size_t limit, FILE *stream)
{
    g_autoptr(json_t) duration = json_seconds(rates_time(counters->rates));
    g_autofree char *seconds = json_compact(duration);
    fprintf(stream, "{\"pid\": %d, \"duration_seconds\": %s, \"methods\": [",
            counters->runtime->target->pid, seconds);
    for (size_t i = 0; i < MIN(limit, counters->methods->len); i++) {
        g_autoptr(json_t) method = method_json(
            counters->rates, &g_array_index(counters->methods, struct counted_method, i));
        g_autofree char *text = json_compact(method);
        fprintf(stream, "%s\n%s", i ? "," : "", text);
    }
    fputs("\n]}\n", stream);
}
