// SPDX-License-Identifier: MIT
/* A method that is past the recompilation cutoff, or that has a stale "queued" mark. */
#include "diagnose/rules.h"
#include "fix/repair.h"

/* Optimised code could not inline it, and would go on calling it. */
static GArray *hot_callers(const struct evidence *evidence, const struct treatment *treatment)
{
    GArray *callers = methods_new();
    for (guint i = 0; i < evidence->links->len; i++) {
        const struct call_link *call = &g_array_index(evidence->links, struct call_link, i);
        if (methods_have(treatment->methods, call->callee) && is_worth_it(evidence, call->time))
            methods_add(callers, call->root);
    }
    return callers;
}

/* The JVM never replaces the quick code that it has settled for, so that has to go. */
static bool unbar(struct repairer *repairer, const struct evidence *evidence, const GArray *barred,
                  bool compiled, struct treatment *treatment, GError **error)
{
    if (compiled &&
        !(repairer_check_room(repairer, error) && repairer_load_helper(repairer, error)))
        return false;
    if (!repairer_change(repairer, STEPS(STEP_UNBAR, STEP_FORGIVE), barred, error))
        return false;
    guint steps = repairer->made->len;
    if (!repairer_set(repairer, STEP_RAISE_CUTOFF, error))
        return false;
    treatment->lasting = repairer->made->len > steps ? STEP_RAISE_CUTOFF : STEP_NONE;
    if (!compiled)
        return true;
    g_autoptr(GArray) callers = hot_callers(evidence, treatment);
    g_autoptr(GArray) harmless = repairer_harmless(repairer, callers, error);
    if (!harmless)
        return false;
    g_array_append_vals(treatment->others, harmless->data, harmless->len);
    g_autoptr(GArray) all = treatment_all(treatment);
    return repairer_change(repairer, STEPS(STEP_REPROFILE), treatment->others, error) &&
           repairer_discard(repairer, all, error);
}

static bool make(struct repairer *repairer, const struct evidence *evidence,
                 struct treatment *treatment, GError **error)
{
    nanos total;
    g_autoptr(GPtrArray) methods = methods_by_cost(evidence, barred_cost, 0, &total);
    g_autoptr(GArray) queued = methods_new(), barred = methods_new();
    bool compiled = false;
    for (guint i = 0; i < methods->len; i++) {
        const struct hot_method *method = methods->pdata[i];
        if (is_forgotten(method) || is_past_cutoff(method)) {
            methods_add(is_forgotten(method) ? queued : barred, method->address);
            methods_add(treatment->methods, method->address);
            compiled |= compiled_time(method) > 0;
        } else if (!treatment->passed_over) {
            treatment->passed_over = g_strdup_printf(
                "%s was excluded, or a compiler failed on it, and it stays so", method->name);
        }
    }
    if (treatment->methods->len == 0)
        return fail(error, "%s", treatment->passed_over);
    treatment->action = barred->len ? "let the JVM optimise methods that it had given up on"
                                    : "clear the marks of methods that no compiler has";
    return repairer_change(repairer, STEPS(STEP_UNQUEUE), queued, error) &&
           (barred->len == 0 || unbar(repairer, evidence, barred, compiled, treatment, error));
}

const struct repair not_compilable_repair = {"not-compilable",    false,          make,
                                             treatment_slow_time, "in slow code", NULL};
