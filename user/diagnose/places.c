#include "diagnose/places.h"

static guint place_hash(gconstpointer key)
{
    const struct place *place = key;
    return (guint)(place->method >> 3) * 31 + (guint)place->bci;
}

static gboolean place_equal(gconstpointer a, gconstpointer b)
{
    const struct place *left = a, *right = b;
    return left->method == right->method && left->bci == right->bci;
}

Places *places_new(void)
{
    return g_hash_table_new_full(place_hash, place_equal, g_free, NULL);
}

static struct place *place_at(Places *places, taddr method, int bci)
{
    struct place key = {.method = method, .bci = bci};
    struct place *place = g_hash_table_lookup(places, &key);
    if (!place) {
        place = g_memdup2(&key, sizeof key);
        g_hash_table_add(places, place);
    }
    return place;
}

void places_add(Places *places, taddr method, int bci, unsigned amount, int64_t value)
{
    if (method && value > 0)
        place_at(places, method, bci)->amounts[amount] += value;
}

void places_merge(Places *places, Places *more)
{
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, more);
    for (void *key; g_hash_table_iter_next(&iterator, &key, NULL);) {
        const struct place *from = key;
        struct place *to = place_at(places, from->method, from->bci);
        for (size_t i = 0; i < AMOUNT_COUNT; i++)
            to->amounts[i] += from->amounts[i];
    }
}

int64_t places_get(Places *places, taddr method, int bci, unsigned amount)
{
    const struct place *place =
        g_hash_table_lookup(places, &(struct place){.method = method, .bci = bci});
    return place ? place->amounts[amount] : 0;
}

int64_t places_sum(Places *places, enum amount amount)
{
    int64_t sum = 0;
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, places);
    for (void *key; g_hash_table_iter_next(&iterator, &key, NULL);)
        sum += ((const struct place *)key)->amounts[amount];
    return sum;
}

unsigned places_count(Places *places, taddr method, enum amount amount)
{
    unsigned count = 0;
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, places);
    for (void *key; g_hash_table_iter_next(&iterator, &key, NULL);) {
        const struct place *place = key;
        count += place->method == method && place->amounts[amount] > 0;
    }
    return count;
}

static int most_first(gconstpointer a, gconstpointer b, void *amount)
{
    int64_t left = (*(struct place *const *)a)->amounts[GPOINTER_TO_INT(amount)];
    int64_t right = (*(struct place *const *)b)->amounts[GPOINTER_TO_INT(amount)];
    return (left < right) - (left > right);
}

GPtrArray *places_top(Places *places, enum amount amount, guint limit)
{
    GPtrArray *top = g_ptr_array_new();
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, places);
    for (void *key; g_hash_table_iter_next(&iterator, &key, NULL);)
        if (((struct place *)key)->amounts[amount] > 0)
            g_ptr_array_add(top, key);
    g_ptr_array_sort_with_data(top, most_first, GINT_TO_POINTER(amount));
    g_ptr_array_set_size(top, (gint)MIN(top->len, limit));
    return top;
}
