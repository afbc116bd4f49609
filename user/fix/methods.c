// SPDX-License-Identifier: MIT
#include "fix/methods.h"

GArray *methods_new(void)
{
    return g_array_new(FALSE, FALSE, sizeof(taddr));
}

bool methods_have(const GArray *methods, taddr method)
{
    for (guint i = 0; i < methods->len; i++)
        if (g_array_index(methods, taddr, i) == method)
            return true;
    return false;
}

void methods_add(GArray *methods, taddr method)
{
    if (!methods_have(methods, method))
        g_array_append_val(methods, method);
}

void methods_add_bodies(GArray *methods, const GArray *bodies)
{
    for (guint i = 0; i < bodies->len; i++)
        methods_add(methods, g_array_index(bodies, struct body, i).method);
}

GHashTable *methods_set(const GArray *methods)
{
    GHashTable *set = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < methods->len; i++)
        g_hash_table_add(set, GSIZE_TO_POINTER(g_array_index(methods, taddr, i)));
    return set;
}

GArray *bodies_of(const GArray *bodies, const GArray *methods)
{
    g_autoptr(GHashTable) set = methods_set(methods);
    GArray *found = g_array_new(FALSE, FALSE, sizeof(struct body));
    for (guint i = 0; i < bodies->len; i++) {
        const struct body *body = &g_array_index(bodies, struct body, i);
        if (body->entrant && g_hash_table_contains(set, GSIZE_TO_POINTER(body->method)))
            g_array_append_val(found, *body);
    }
    return found;
}

GArray *bodies_following(const struct runtime *runtime, struct memory *memory, const GArray *bodies,
                         const GArray *methods)
{
    g_autoptr(GHashTable) set = methods_set(methods);
    GArray *found = runtime_dependents(runtime, memory, bodies, set);
    for (guint i = found->len; i-- > 0;)
        if (g_hash_table_contains(set,
                                  GSIZE_TO_POINTER(g_array_index(found, struct body, i).method)))
            g_array_remove_index_fast(found, i);
    return found;
}

GArray *methods_sparing(const struct runtime *runtime, struct memory *memory, const GArray *methods,
                        const GArray *kept)
{
    GArray *sparing = methods_new();
    for (guint i = 0; i < methods->len; i++) {
        g_autoptr(GArray) one = methods_new();
        methods_add(one, g_array_index(methods, taddr, i));
        g_autoptr(GArray) own = bodies_of(kept, one);
        g_autoptr(GArray) following = bodies_following(runtime, memory, kept, one);
        if (own->len == 0 && following->len == 0)
            methods_add(sparing, g_array_index(methods, taddr, i));
    }
    return sparing;
}
