// SPDX-License-Identifier: MIT
#include "observe/locations.h"

static guint location_hash(gconstpointer key)
{
    const struct location *location = key;
    return (guint)(location->method >> 3) * 31 + (guint)location->bci;
}

static gboolean location_equal(gconstpointer a, gconstpointer b)
{
    const struct location *left = a, *right = b;
    return left->method == right->method && left->bci == right->bci;
}

Locations *locations_new(void)
{
    return g_hash_table_new_full(location_hash, location_equal, g_free, NULL);
}

static struct location *location_at(Locations *locations, taddr method, int bci)
{
    struct location key = {.method = method, .bci = bci};
    struct location *location = g_hash_table_lookup(locations, &key);
    if (!location) {
        location = g_memdup2(&key, sizeof key);
        g_hash_table_add(locations, location);
    }
    return location;
}

void locations_add(Locations *locations, taddr method, int bci, unsigned amount, int64_t value)
{
    if (method && value > 0)
        location_at(locations, method, bci)->amounts[amount] += value;
}

void locations_merge(Locations *locations, Locations *more)
{
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, more);
    for (void *key; g_hash_table_iter_next(&iterator, &key, NULL);) {
        const struct location *from = key;
        struct location *to = location_at(locations, from->method, from->bci);
        for (size_t i = 0; i < AMOUNT_COUNT; i++)
            to->amounts[i] += from->amounts[i];
    }
}

int64_t locations_get(Locations *locations, taddr method, int bci, unsigned amount)
{
    const struct location *location =
        g_hash_table_lookup(locations, &(struct location){.method = method, .bci = bci});
    return location ? location->amounts[amount] : 0;
}

int64_t locations_sum(Locations *locations, enum amount amount)
{
    int64_t sum = 0;
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, locations);
    for (void *key; g_hash_table_iter_next(&iterator, &key, NULL);)
        sum += ((const struct location *)key)->amounts[amount];
    return sum;
}

unsigned locations_count(Locations *locations, taddr method, enum amount amount)
{
    unsigned count = 0;
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, locations);
    for (void *key; g_hash_table_iter_next(&iterator, &key, NULL);) {
        const struct location *location = key;
        count += location->method == method && location->amounts[amount] > 0;
    }
    return count;
}

static int most_first(gconstpointer a, gconstpointer b, void *amount)
{
    int64_t left = (*(struct location *const *)a)->amounts[GPOINTER_TO_INT(amount)];
    int64_t right = (*(struct location *const *)b)->amounts[GPOINTER_TO_INT(amount)];
    return (left < right) - (left > right);
}

GPtrArray *locations_top(Locations *locations, enum amount amount, guint limit)
{
    GPtrArray *top = g_ptr_array_new();
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, locations);
    for (void *key; g_hash_table_iter_next(&iterator, &key, NULL);)
        if (((struct location *)key)->amounts[amount] > 0)
            g_ptr_array_add(top, key);
    g_ptr_array_sort_with_data(top, most_first, GINT_TO_POINTER(amount));
    g_ptr_array_set_size(top, (gint)MIN(top->len, limit));
    return top;
}
