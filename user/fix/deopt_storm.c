// SPDX-License-Identifier: MIT
/* Half way to the cutoff, the JVM stops recompiling a method and has it take its trap for ever. */
#include "diagnose/rules.h"
#include "fix/repair.h"

static bool make(struct repairer *repairer, const struct evidence *evidence,
                 struct treatment *treatment, GError **error)
{
    nanos total;
    g_autoptr(GPtrArray) methods = methods_by_cost(evidence, storm_cost, 0, &total);
    for (guint i = 0; i < methods->len; i++)
        if (traps_for_ever(evidence, methods->pdata[i]))
            methods_add(treatment->methods, ((struct hot_method *)methods->pdata[i])->address);
    if (treatment->methods->len == 0)
        return fail(error, "the JVM is not held back by its count of recompilations");

    /* It adds up the counts of all that it inlines. */
    g_autoptr(GArray) counted = g_array_copy(treatment->methods);
    for (guint i = 0; i < evidence->traps->len; i++)
        methods_add(counted, g_array_index(evidence->traps, struct hot_spot, i).address);
    treatment->action = "let the JVM recompile methods that kept taking a trap";
    guint steps = repairer->made->len;
    if (!repairer_check_room(repairer, error) || !repairer_load_helper(repairer, error) ||
        !repairer_set(repairer, STEP_RAISE_CUTOFF, error))
        return false;
    treatment->lasting = repairer->made->len > steps ? STEP_RAISE_CUTOFF : STEP_NONE;
    return repairer_forgive(repairer, counted, error) &&
           repairer_discard(repairer, treatment->methods, error);
}

const struct repair deopt_storm_repair = {
    "deopt-storm", false, make, treatment_slow_time, "falling back to slow code", NULL};
