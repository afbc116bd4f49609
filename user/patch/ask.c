// SPDX-License-Identifier: MIT
#include "patch/ask.h"

#include "patch/audit.h"
#include "runtime/repair.h"

bool ask_nothing(const struct runtime *runtime, bool dry_run, GError **error)
{
    g_autoptr(GArray) none = g_array_new(FALSE, FALSE, sizeof(taddr));
    if (!runtime_may_discard(runtime, error))
        return false;
    if (dry_run)
        return true;
    if (!runtime_discard(runtime, none, error))
        return false;
    audit_log_helper(runtime);
    return true;
}

static bool has_left(const struct runtime *runtime, const GArray *bodies, taddr method)
{
    for (guint i = 0; i < bodies->len; i++) {
        const struct body *body = &g_array_index(bodies, struct body, i);
        if (body->method == method &&
            runtime_body_state(runtime, runtime_memory(runtime), body) == BODY_CURRENT)
            return true;
    }
    return false;
}

/* What the helper did is judged by the bodies themselves, also after a failure. */
bool ask_discards(const struct runtime *runtime, GPtrArray *pending, GError **error)
{
    g_autoptr(MemoryCache) cache = memory_cache_new(runtime_memory(runtime), 512);
    g_autoptr(GArray) bodies = runtime_bodies(runtime, cache);
    g_autoptr(GArray) methods = g_array_new(FALSE, FALSE, sizeof(taddr));
    for (guint i = 0; i < pending->len; i++)
        if (((struct change *)pending->pdata[i])->step != STEP_FOLLOW)
            g_array_append_val(methods, ((struct change *)pending->pdata[i])->body.method);
    bool asked = runtime_discard(runtime, methods, error);
    for (guint i = 0; i < pending->len; i++) {
        struct change *change = pending->pdata[i];
        if (change->step == STEP_FOLLOW ? !asked : has_left(runtime, bodies, change->body.method))
            change_refuse(change, "the JVM kept its code");
        else
            change->outcome = OUTCOME_DONE;
    }
    audit_log(runtime, (struct change **)pending->pdata, pending->len);
    return asked;
}

bool ask_alone(const struct runtime *runtime, GPtrArray *pending, GError **error)
{
    struct change *change = pending->pdata[0];
    bool done = change->step != STEP_RECLAIM || runtime_reclaim(runtime, error);
    if (done)
        change->outcome = OUTCOME_DONE;
    else
        change_refuse(change, "the JVM did not take the request");
    audit_log(runtime, &change, 1);
    return done;
}
