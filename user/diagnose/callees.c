// SPDX-License-Identifier: MIT
#include "diagnose/callees.h"

static int by_time(const void *a, const void *b)
{
    const struct callee *left = a, *right = b;
    return (left->time < right->time) - (left->time > right->time);
}

struct callees callees_of(const GArray *calls, taddr method, int bci)
{
    struct callees callees = {0};
    for (guint i = 0; i < calls->len; i++) {
        const struct call_link *call = &g_array_index(calls, struct call_link, i);
        if (call->caller != method || call->bci != bci)
            continue;
        size_t at = 0;
        while (at < callees.count && callees.top[at].method != call->callee)
            at++;
        callees.time += call->time;
        if (at == CALLEES_LISTED)
            continue;
        callees.count = MAX(callees.count, at + 1);
        callees.top[at].method = call->callee;
        callees.top[at].time += call->time;
        callees.top[at].small_time += call->small_time;
    }
    qsort(callees.top, callees.count, sizeof *callees.top, by_time);
    return callees;
}
