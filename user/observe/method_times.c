// SPDX-License-Identifier: MIT
#include "observe/method_times.h"

static guint entry_hash(const void *key)
{
    const struct method_time *entry = key;
    return entry->method ? g_int64_hash(&entry->method)
                         : g_str_hash(entry->name) + g_str_hash(entry->caller ?: "");
}

static gboolean entry_equal(const void *a, const void *b)
{
    const struct method_time *left = a, *right = b;
    return left->method == right->method && g_str_equal(left->name, right->name) &&
           g_strcmp0(left->caller, right->caller) == 0;
}

static void entry_free(void *key)
{
    struct method_time *entry = key;
    g_free((char *)entry->name);
    g_free((char *)entry->caller);
    g_free((char *)entry->signature);
    g_free(entry);
}

GHashTable *method_times_new(void)
{
    return g_hash_table_new_full(entry_hash, entry_equal, entry_free, NULL);
}

static int hottest_first(const void *a, const void *b)
{
    const struct method_time *left = *(void *const *)a, *right = *(void *const *)b;
    if (left->time != right->time)
        return left->time > right->time ? -1 : 1;
    return strcmp(left->name, right->name) ?: g_strcmp0(left->caller, right->caller);
}

GPtrArray *method_times_sorted(GHashTable *times)
{
    GPtrArray *sorted = g_ptr_array_new();
    GHashTableIter entries;
    g_hash_table_iter_init(&entries, times);
    for (void *entry; g_hash_table_iter_next(&entries, &entry, NULL);)
        g_ptr_array_add(sorted, entry);
    g_ptr_array_sort(sorted, hottest_first);
    return sorted;
}

void *method_times_add(GHashTable *times, const struct method_time *sample, size_t size,
                       unsigned limit)
{
    struct method_time *entry = g_hash_table_lookup(times, sample);
    if (!entry && g_hash_table_size(times) >= limit) {
        g_autoptr(GPtrArray) all = method_times_sorted(times);
        for (guint i = limit / 2; i < all->len; i++)
            g_hash_table_remove(times, all->pdata[i]);
    }
    if (!entry) {
        entry = g_malloc0(size);
        *entry = (struct method_time){sample->method, g_strdup(sample->name),
                                      g_strdup(sample->caller), g_strdup(sample->signature), 0};
        g_hash_table_add(times, entry);
    }
    entry->time += sample->time;
    return entry;
}
