// SPDX-License-Identifier: MIT
/*
 * Whether a body is better than the one that would replace it. It is if it inlined a call for the
 * one or two classes in that call's profile, and other callers have since filled the profile.
 */
#include "runtime/hotspot/repair/repair.h"
#include "runtime/hotspot/sites/marks.h"
#include "runtime/hotspot/vm/metadata.h"
#include "runtime/hotspot/vm/scopes.h"
#include "runtime/inspect.h"

struct place {
    struct scope scope;
    uint64_t path; /* a hash of the calls that it is inlined through */
    bool checks;   /* or else it calls Java code */
};

#define ORDER(member) ((left->member > right->member) - (left->member < right->member))

static int by_place(const void *a, const void *b)
{
    const struct place *left = a, *right = b;
    return ORDER(scope.method) ?: ORDER(scope.bci) ?: ORDER(path) ?: ORDER(checks);
}

/* The indexes of the records of its Java calls, or NULL. */
static GHashTable *java_calls(const struct hotspot *vm, struct memory *memory,
                              const struct body *body, const struct scope_table *table)
{
    struct marks_layout layout;
    g_autoptr(GArray) marks = g_array_new(FALSE, FALSE, sizeof(struct mark));
    if (!marks_layout_resolve(&layout, vm->tables, NULL) ||
        !marks_read(&layout, memory, body, marks))
        return NULL;
    GHashTable *calls = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < marks->len; i++) {
        const struct mark *mark = &g_array_index(marks, struct mark, i);
        if (mark->kind == MARK_JAVA_CALL)
            g_hash_table_add(calls, GUINT_TO_POINTER(scope_table_find(
                                        table, memory, body->code + mark->offset + 1)));
    }
    return calls;
}

/* Sorted, with a place's call before its checks. */
static GArray *places_of(struct memory *memory, const struct scope_table *table, GHashTable *calls)
{
    GArray *places = g_array_new(FALSE, FALSE, sizeof(struct place));
    struct scope scopes[MAX_SCOPES];
    for (uint32_t i = 0; i < table->count; i++) {
        size_t count = scope_table_read(table, memory, i, scopes);
        if (count == 0)
            continue;
        struct place place = {scopes[0], 0, !g_hash_table_contains(calls, GUINT_TO_POINTER(i))};
        for (size_t up = 1; up < count; up++)
            place.path = place.path * 31 + scopes[up].method + (uint32_t)scopes[up].bci;
        g_array_append_val(places, place);
    }
    g_array_sort(places, by_place);
    return places;
}

static bool names_class(const struct hotspot *vm, struct memory *memory,
                        const struct scope_table *table, const char *class)
{
    bool names = false;
    for (taddr slot = table->metadata; !names && slot < table->metadata_end; slot += sizeof slot) {
        g_autofree char *name = klass_name(vm, memory, memory_pointer(memory, slot));
        names = name && g_strcmp0(name, class) == 0;
    }
    return names;
}

/* The body tests for a class that no longer has the 90% which the optimiser asks for. */
static bool is_outdated(const struct hotspot *vm, struct memory *memory,
                        const struct scope_table *table, const struct profile_point *point)
{
    if (!point || !point->dynamic || (!point->other.value && !point->other_unknown))
        return false;
    bool tested = false;
    for (guint i = 0; i < point->outcomes->len; i++) {
        const struct outcome *outcome = &g_array_index(point->outcomes, struct outcome, i);
        if (!point->other_unknown && outcome->count.value >= point_passes(point) / 10 * 9)
            return false;
        tested = tested || names_class(vm, memory, table, outcome->type);
    }
    return tested;
}

static bool has_outdated_guess(const struct hotspot *vm, struct memory *memory,
                               const struct body *body)
{
    struct scope_layout layout;
    struct scope_table table;
    if (!scope_layout_resolve(&layout, vm->tables, NULL) ||
        !scope_table_open(&table, &layout, memory, body))
        return true;
    g_autoptr(GHashTable) calls = java_calls(vm, memory, body, &table);
    if (!calls)
        return true;
    g_autoptr(GArray) places = places_of(memory, &table, calls);
    g_autoptr(MethodProfile) profile = NULL;
    const struct place *all = (const struct place *)places->data;
    for (guint i = 0; i < places->len; i++) {
        bool same_method = i > 0 && all[i].scope.method == all[i - 1].scope.method;
        if (!same_method)
            g_clear_pointer(&profile, method_profile_free);
        if (!all[i].checks || (same_method && all[i].scope.bci == all[i - 1].scope.bci &&
                               all[i].path == all[i - 1].path))
            continue;
        profile = profile ?: runtime_profile(&vm->runtime, memory, all[i].scope.method);
        if (is_outdated(vm, memory, &table, profile_point_at(profile, all[i].scope.bci)))
            return true;
    }
    return false;
}

const char *hotspot_risk(const struct runtime *runtime, struct memory *memory,
                         const struct body *body)
{
    const struct hotspot *vm = hotspot_of(runtime);
    if (discard_slows_threads(vm, memory, body->method))
        return "finding its class would slow virtual threads for good";
    return body->tier == TIER_C2 && has_outdated_guess(vm, memory, body)
               ? "its code was made from a better profile than the JVM has now"
               : NULL;
}
