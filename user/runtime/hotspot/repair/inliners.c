// SPDX-License-Identifier: MIT
/*
 * Which code a repair has to discard.
 *
 * On JDK 25, and beside an agent that may redefine classes, the VM also discards each body that
 * inlines the method. Those are read from the bodies' dependencies, and count as jitctl's own
 * discards.
 */
#include "runtime/hotspot/repair/repair.h"
#include "runtime/hotspot/vm/methoddata.h"
#include "runtime/hotspot/vm/scopes.h"
#include "runtime/inspect.h"

enum {
    EVOL_METHOD = 1
};

/* Only a method with a call or a trap in a body is sure to be among that body's metadata. */
static bool has_code_of(const struct scope_layout *layout, struct memory *memory,
                        const struct body *body, GHashTable *methods)
{
    struct scope_table table;
    bool has = g_hash_table_contains(methods, GSIZE_TO_POINTER(body->method));
    if (!scope_table_open(&table, layout, memory, body))
        return has;
    for (taddr slot = table.metadata; !has && slot < table.metadata_end; slot += sizeof(taddr))
        has = g_hash_table_contains(methods, GSIZE_TO_POINTER(memory_pointer(memory, slot)));
    return has;
}

static bool is_optimised(const struct scope_layout *layout G_GNUC_UNUSED,
                         struct memory *memory G_GNUC_UNUSED, const struct body *body)
{
    return body->tier == TIER_C2;
}

/* Its dependencies are sorted by kind, and those on each inlined method's staying as it is come
 * first. */
static bool depends_on_inlined(const struct scope_layout *layout, struct memory *memory,
                               const struct body *body)
{
    taddr first =
        layout->immutable_data.exists
            ? field_pointer(memory, body->address, layout->immutable_data)
            : body->address + (taddr)field_int(memory, body->address, layout->dependencies_offset);
    return body->tier != TIER_INTERPRETER && memory_u8(memory, first) == EVOL_METHOD;
}

static GArray *having_code(const struct runtime *runtime, struct memory *memory,
                           const GArray *bodies, GHashTable *methods,
                           bool (*counts)(const struct scope_layout *, struct memory *,
                                          const struct body *))
{
    GArray *found = g_array_new(FALSE, FALSE, sizeof(struct body));
    struct scope_layout layout;
    if (!scope_layout_resolve(&layout, hotspot_of(runtime)->tables, NULL))
        return found;
    for (guint i = 0; i < bodies->len; i++) {
        const struct body *body = &g_array_index(bodies, struct body, i);
        if (body->entrant && counts(&layout, memory, body) &&
            has_code_of(&layout, memory, body, methods))
            g_array_append_val(found, *body);
    }
    return found;
}

GArray *hotspot_inliners(const struct runtime *runtime, struct memory *memory, const GArray *bodies,
                         GHashTable *methods)
{
    return having_code(runtime, memory, bodies, methods, is_optimised);
}

GArray *hotspot_dependents(const struct runtime *runtime, struct memory *memory,
                           const GArray *bodies, GHashTable *methods)
{
    return having_code(runtime, memory, bodies, methods, depends_on_inlined);
}

static bool is_throwing_reason(const char *reason)
{
    return g_strv_contains((const char *[]){"null_check", "range_check", "div0_check", NULL},
                           reason);
}

/* The same reasons also stand for wrong guesses: a null at a cast, or a new class at a call. */
static bool is_throw(const struct trap_place *place, const struct profile_point *point,
                     bool may_have_thrown)
{
    if (point && (point->kind == POINT_BRANCH || point->kind == POINT_SWITCH))
        return false;
    if (point && point->kind == POINT_TYPE_CHECK)
        return !g_str_equal(point->operation, "instanceof") &&
               (!g_str_equal(point->operation, "cast") ||
                !g_str_equal(place->reason, "null_check"));
    return is_throwing_reason(place->reason) ||
           (may_have_thrown && g_str_equal(place->reason, "many"));
}

static bool has_thrown(const struct runtime *runtime, struct memory *memory, taddr method)
{
    g_autoptr(MethodProfile) profile = runtime_profile(runtime, memory, method);
    bool may = false;
    for (guint i = 0; i < profile->traps->len; i++)
        may |= is_throwing_reason(g_array_index(profile->traps, struct trap_total, i).reason);
    for (guint i = 0; i < profile->trap_places->len; i++) {
        const struct trap_place *place = &g_array_index(profile->trap_places, struct trap_place, i);
        if (is_throw(place, profile_point_at(profile, place->bci), may))
            return true;
    }
    return false;
}

GHashTable *hotspot_throwers(const struct runtime *runtime, struct memory *memory)
{
    const struct hotspot *vm = hotspot_of(runtime);
    struct field history =
        tables_field(vm->tables, "MethodData::_compiler_counters._trap_hist._array[0]|"
                                 "MethodData::_trap_hist._array[0]");
    GHashTable *found = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) methods = runtime_methods(runtime, memory);
    for (guint i = 0; history.exists && i < methods->len; i++) {
        taddr method = g_array_index(methods, taddr, i);
        taddr data = field_pointer(memory, method, vm->layout.method_data);
        /* A byte a reason. Those of exceptions are among the first 20, and few methods have any. */
        static const uint8_t none[20];
        uint8_t counts[sizeof none];
        if (data && memory_read(memory, data + history.offset, counts, sizeof counts) &&
            memcmp(counts, none, sizeof none) != 0 && has_thrown(runtime, memory, method))
            g_hash_table_add(found, GSIZE_TO_POINTER(method));
    }
    return found;
}
