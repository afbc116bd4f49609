// SPDX-License-Identifier: MIT
#include "fix/repair.h"

static const double least_share = 0.01; /* of the CPU time */

GArray *treatment_all(const struct treatment *treatment)
{
    GArray *all = g_array_copy(treatment->methods);
    for (guint i = 0; i < treatment->others->len; i++)
        methods_add(all, g_array_index(treatment->others, taddr, i));
    return all;
}

nanos treatment_slow_time(const struct evidence *evidence, const struct treatment *treatment)
{
    g_autoptr(GArray) all = treatment_all(treatment);
    nanos time = 0;
    for (guint i = 0; i < evidence->methods->len; i++) {
        const struct hot_method *method = &g_array_index(evidence->methods, struct hot_method, i);
        /* The JVM leaves a method that is too simple to optimise in the lowest tier. */
        nanos trivial = method->limits.no_optimiser || method->limits.no_optimised_loops
                            ? 0
                            : method->tier_time[evidence->health.trivial_tier];
        if (methods_have(all, method->address))
            time += unoptimised_time(evidence, method->tier_time) - trivial + method->deopt_time;
    }
    return time;
}

bool treatment_ran(const struct evidence *evidence, const struct treatment *treatment)
{
    g_autoptr(GArray) all = treatment_all(treatment);
    for (guint i = 0; i < evidence->methods->len; i++)
        if (methods_have(all, g_array_index(evidence->methods, struct hot_method, i).address))
            return true;
    return all->len == 0;
}

bool is_worth_it(const struct evidence *evidence, nanos cost)
{
    return evidence_share(evidence, cost) >= least_share;
}
