// SPDX-License-Identifier: MIT
/* The JVM marks nothing on a huge method, so the flag is all it takes, for a running loop too. */
#include "diagnose/rules.h"
#include "fix/repair.h"

static bool make(struct repairer *repairer, const struct evidence *evidence,
                 struct treatment *treatment, GError **error)
{
    nanos total;
    g_autoptr(GPtrArray) methods = methods_by_cost(evidence, huge_cost, 0, &total);
    for (guint i = 0; i < methods->len; i++)
        methods_add(treatment->methods, ((const struct hot_method *)methods->pdata[i])->address);
    treatment->action = "let the JVM compile huge methods";
    treatment->admits = true;
    treatment->lasting = STEP_COMPILE_HUGE;
    return repairer_set(repairer, STEP_COMPILE_HUGE, error);
}

static nanos cost(const struct evidence *evidence, const struct treatment *treatment)
{
    nanos time = 0;
    for (guint i = 0; i < evidence->methods->len; i++) {
        const struct hot_method *method = &g_array_index(evidence->methods, struct hot_method, i);
        if (methods_have(treatment->methods, method->address))
            time += method->tier_time[TIER_INTERPRETER];
    }
    return time;
}

const struct repair huge_method_repair = {"huge-method", false, make, cost, "interpreted", NULL};
