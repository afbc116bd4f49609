// SPDX-License-Identifier: MIT
#include "diagnose/method_rule.h"

const struct hot_method *method_rule_apply(const struct method_rule *how,
                                           const struct evidence *evidence, struct finding *finding)
{
    if (lacks_samples(evidence, finding))
        return NULL;
    nanos total;
    g_autoptr(GPtrArray) methods = methods_by_cost(evidence, how->cost, 0, &total);
    if (methods->len == 0 || evidence_share(evidence, total) < how->least_share) {
        how->otherwise(evidence, finding);
        return NULL;
    }
    const struct hot_method *first = methods->pdata[0];
    found(finding, grade(evidence_share(evidence, total), method_warning, method_critical),
          evidence_cpus(evidence, total), "%s %s", first->name, how->summary);
    for (guint i = 0; i < methods->len; i++) {
        const struct hot_method *method = methods->pdata[i];
        if (how->cost(evidence, method) < how->cost(evidence, first) / 20)
            break;
        add_method(finding, method->name);
        if (i < DESCRIBED)
            how->describe(evidence, finding, method);
    }
    return first;
}
