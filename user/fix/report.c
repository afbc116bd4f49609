// SPDX-License-Identifier: MIT
#include "fix/report.h"
#include "base/stable.h"

static void clear_repaired(void *element)
{
    struct repaired *entry = element;
    g_ptr_array_unref(entry->methods);
    g_ptr_array_unref(entry->steps);
}

static void clear_unrepaired(void *element)
{
    g_free(((struct unrepaired *)element)->reason);
}

struct fix_report *fix_report_new(void)
{
    struct fix_report *report = g_new(struct fix_report, 1);
    report->repaired = g_array_new(FALSE, FALSE, sizeof(struct repaired));
    report->unrepaired = g_array_new(FALSE, FALSE, sizeof(struct unrepaired));
    g_array_set_clear_func(report->repaired, clear_repaired);
    g_array_set_clear_func(report->unrepaired, clear_unrepaired);
    return report;
}

void fix_report_free(struct fix_report *report)
{
    g_array_unref(report->repaired);
    g_array_unref(report->unrepaired);
    g_free(report);
}

struct repaired *fix_report_add(struct fix_report *report, const struct repairer *repairer,
                                guint first, const GArray *methods)
{
    const struct runtime *runtime = repairer->runtime;
    struct repaired entry = {.methods = g_ptr_array_new_with_free_func(g_free),
                             .steps = g_ptr_array_new()};
    for (guint i = 0; i < methods->len; i++) {
        g_autofree char *name =
            runtime_method_name(runtime, runtime_memory(runtime), g_array_index(methods, taddr, i));
        g_ptr_array_add(entry.methods, stable_name(name ?: unknown_method));
    }
    for (guint i = first; i < repairer->made->len; i++) {
        struct change *change = repairer->made->pdata[i];
        bool collects = change->step == STEP_RECLAIM && runtime_collects_code(runtime);
        entry.with_collection |= collects;
        entry.with_helper |=
            step_discards(change->step) || (change->step == STEP_RECLAIM && !collects);
        if (change->step != STEP_OWE_DISCARD)
            g_ptr_array_add(entry.steps, change);
    }
    g_array_append_val(report->repaired, entry);
    return &g_array_index(report->repaired, struct repaired, report->repaired->len - 1);
}
