// SPDX-License-Identifier: MIT
#include "sources/table.h"

extern const struct source_ops cpu_source, waits_source, alloc_source;

const struct source_row sources[MEASURE_COUNT] = {
    [MEASURE_CPU] = {&cpu_source, .uses_cpu_clock = true},
    [MEASURE_WALL] = {&waits_source, .uses_cpu_clock = true},
    [MEASURE_LOCK] = {&waits_source},
    [MEASURE_ALLOC] = {&alloc_source},
};

static bool add_named(const char *name, measure_set *set, GError **error)
{
    g_autoptr(GString) names = g_string_new(NULL);
    for (enum measure i = 0; i < MEASURE_COUNT; i++) {
        if (!sources[i].ops)
            continue;
        if (g_str_equal(name, measures[i].name)) {
            *set |= MEASURE_BIT(i);
            return true;
        }
        g_string_append_printf(names, "%s%s", names->len ? ", " : "", measures[i].name);
    }
    return fail_as(error, ERROR_USAGE, "--event: '%s' is not one of %s", name, names->str);
}

bool sources_named(const char *list, measure_set *set, GError **error)
{
    *set = list ? 0 : MEASURE_BIT(MEASURE_CPU);
    if (!list)
        return true;
    g_auto(GStrv) names = g_strsplit(*list ? list : ",", ",", -1);
    for (char **name = names; *name; name++)
        if (!add_named(*name, set, error))
            return false;
    return true;
}

bool sources_tick(measure_set set)
{
    for (enum measure i = 0; i < MEASURE_COUNT; i++)
        if (set & MEASURE_BIT(i) && sources[i].ops->ticks)
            return true;
    return false;
}
