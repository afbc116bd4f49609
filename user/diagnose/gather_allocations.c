// SPDX-License-Identifier: MIT
#include "diagnose/gather.h"

#include "profile/code_owner.h"

enum {
    KEPT = 5
};

static int by_amount(gconstpointer left, gconstpointer right)
{
    const struct hot_spot *a = left, *b = right;
    return (a->amount < b->amount) - (a->amount > b->amount);
}

/* A spot keeps the line of its largest aggregate, which comes first. */
static void add_share(GArray *spots, GHashTable *indexes, const char *name, struct hot_spot spot)
{
    guint index = GPOINTER_TO_UINT(g_hash_table_lookup(indexes, name));
    if (index) {
        g_array_index(spots, struct hot_spot, index - 1).amount += spot.amount;
        return;
    }
    spot.method = g_strdup(name);
    g_array_append_val(spots, spot);
    g_hash_table_insert(indexes, (void *)name, GUINT_TO_POINTER(spots->len));
}

static void keep_largest(GArray *spots)
{
    g_array_sort(spots, by_amount);
    g_array_set_size(spots, MIN(spots->len, KEPT));
}

static int by_value(gconstpointer left, gconstpointer right)
{
    const struct aggregate *a = *(void *const *)left, *b = *(void *const *)right;
    return (a->value < b->value) - (a->value > b->value);
}

void gather_allocations(const struct profile *profile, struct evidence *evidence)
{
    g_autoptr(GHashTable) methods = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) classes = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GPtrArray) sorted = g_ptr_array_new();
    g_ptr_array_extend(sorted, profile->aggregates, NULL, NULL);
    g_ptr_array_sort(sorted, by_value);
    for (guint i = 0; i < sorted->len; i++) {
        const struct aggregate *aggregate = sorted->pdata[i];
        const struct frame *own = stack_own_method(aggregate->stack);
        double share = (double)aggregate->value / (double)MAX(profile->totals.value, 1);
        if (own->kind == FRAME_JAVA)
            add_share(evidence->allocators, methods, own->name,
                      (struct hot_spot){.line = (int)own->line, .amount = share});
        if (aggregate->class_name)
            add_share(evidence->allocated_classes, classes, aggregate->class_name,
                      (struct hot_spot){.amount = share});
    }
    keep_largest(evidence->allocators);
    keep_largest(evidence->allocated_classes);
}
