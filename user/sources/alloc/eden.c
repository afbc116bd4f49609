// SPDX-License-Identifier: MIT
#include "sources/alloc/eden.h"

#include <alloc.h>

enum {
    ENOUGH_HITS = 100 * (ALLOC_WATCHPOINT_COST + 1) /* a hundred overflows or more */
};

static const double needless_share = 0.05; /* of the bytes */
static const double rest_seconds = 5;

void eden_plan_update(struct eden_plan *plan, const struct eden_news *news, double now)
{
    if (!plan->watches) {
        if (now >= plan->next_try)
            *plan = (struct eden_plan){.watches = news->misses};
        return;
    }
    plan->hits += news->hits;
    plan->seen += news->seen;
    plan->taken += news->taken;
    if (!news->was_watched || !news->misses)
        *plan = (struct eden_plan){.next_try = news->was_watched ? now : now + rest_seconds};
    else if (plan->hits < ENOUGH_HITS)
        return;
    else if ((double)plan->taken < needless_share * (double)plan->seen)
        *plan = (struct eden_plan){.is_needless = true, .next_try = now + rest_seconds};
    else
        *plan = (struct eden_plan){.watches = true};
}
