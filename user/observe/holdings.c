// SPDX-License-Identifier: MIT
#include "observe/holdings.h"

#include "profile/code_owner.h"

enum {
    MAX_HOLDINGS = 1024
};

static const struct frame *own_frame(const struct sample *sample)
{
    const struct frame *found = NULL;
    int best = -1;
    for (size_t i = 0; i < sample->depth && best < CODE_APPLICATION; i++) {
        const struct frame *frame = sample->frames[i];
        if (frame->kind == FRAME_JAVA && (int)code_owner_of(frame->name) > best) {
            best = (int)code_owner_of(frame->name);
            found = frame;
        }
    }
    return found;
}

bool holding_of(const struct sample *sample, struct holding *holding)
{
    if (sample->measure != MEASURE_LOCK || !sample->owner || sample->owner->state > JAVA_RUNNABLE)
        return false;
    const struct frame *waiter = own_frame(sample), *owner = own_frame(sample->owner);
    if (waiter && owner)
        *holding = (struct holding){sample->time, frame_ref(waiter), frame_ref(owner)};
    return waiter && owner;
}

void holding_clear(void *element)
{
    const struct holding *holding = element;
    frame_unref((void *)holding->waiter);
    frame_unref((void *)holding->owner);
}

static void holding_free(void *holding)
{
    holding_clear(holding);
    g_free(holding);
}

static guint line_hash(gconstpointer key)
{
    const struct frame *waiter = ((const struct holding *)key)->waiter;
    return g_str_hash(waiter->name) + waiter->line;
}

static gboolean line_equal(gconstpointer left, gconstpointer right)
{
    const struct holding *a = left, *b = right;
    return a->waiter->line == b->waiter->line && g_str_equal(a->waiter->name, b->waiter->name);
}

GHashTable *holdings_new(void)
{
    return g_hash_table_new_full(line_hash, line_equal, holding_free, NULL);
}

void holdings_add(GHashTable *holdings, const struct holding *holding)
{
    if (g_hash_table_size(holdings) >= MAX_HOLDINGS && !g_hash_table_contains(holdings, holding))
        return;
    struct holding copy = {holding->time, frame_ref(holding->waiter), frame_ref(holding->owner)};
    g_hash_table_add(holdings, g_memdup2(&copy, sizeof copy));
}

static gboolean is_older(void *holding, G_GNUC_UNUSED void *value, void *before)
{
    return ((const struct holding *)holding)->time < *(const nanos *)before;
}

void holdings_expire(GHashTable *holdings, nanos before)
{
    g_hash_table_foreach_remove(holdings, is_older, &before);
}

const struct frame *holdings_owner(GHashTable *holdings, const char *method, unsigned line)
{
    const struct frame waiter = {.name = method, .line = line};
    const struct holding *found =
        g_hash_table_lookup(holdings, &(struct holding){.waiter = &waiter});
    return found ? found->owner : NULL;
}
