// SPDX-License-Identifier: MIT
#include "patch/change.h"

const char unknown_method[] = "(unknown method)";
const char unreadable_body[] = "it cannot be read just now";

struct change *change_new(enum action action, const struct body *body, const char *method,
                          const char *reason)
{
    struct change *change = g_new(struct change, 1);
    *change = (struct change){
        .action = action,
        .body = *body,
        .method = g_strdup(method ?: unknown_method),
        .reason = g_strdup(reason),
    };
    return change;
}

struct change *change_withdrawal(const struct change *request)
{
    struct change *change =
        change_new(ACTION_ON, &request->body, request->method, "its request is over");
    change->withdraws = true;
    return change;
}

void change_free(struct change *change)
{
    if (!change)
        return;
    entry_unref(change->entry);
    g_free(change->method);
    g_free(change->reason);
    g_free(change->refusal);
    g_free(change);
}

GPtrArray *change_list_new(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)change_free);
}

void change_refuse(struct change *change, const char *refusal)
{
    change->outcome = OUTCOME_REFUSED;
    g_free(change->refusal);
    change->refusal = g_strdup(refusal);
}

const char *action_name(enum action action)
{
    static const char *const names[ACTION_COUNT] = {"off", "on", "promote", "repair"};
    return names[action];
}
