// SPDX-License-Identifier: MIT
#include "patch/request.h"

#include "runtime/sites.h"

bool request_repeats(const struct change *request)
{
    bool repeats = false;
    for (unsigned i = 0; request->entry && i < request->entry->count; i++)
        repeats |= write_rules[request->entry->writes[i].kind].repeats;
    return repeats;
}

unsigned requests_follow(const struct runtime *runtime, const GPtrArray *requests)
{
    unsigned waiting = 0;
    for (guint i = 0; i < requests->len; i++) {
        struct change *request = requests->pdata[i];
        request->recompiled = request->recompiled ||
                              runtime_optimised(runtime, runtime_memory(runtime), &request->body);
        waiting += !request->recompiled && request_is_made(request);
    }
    return waiting;
}

/* For a body that was replaced, the withdrawal writes nothing and only clears the journal. */
void request_end(const struct runtime *runtime, const struct change *request,
                 GPtrArray *withdrawals)
{
    if (request->entry &&
        (request_repeats(request) ||
         runtime_body_state(runtime, runtime_memory(runtime), &request->body) != BODY_CURRENT))
        g_ptr_array_add(withdrawals, change_withdrawal(request));
}
