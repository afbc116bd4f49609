// SPDX-License-Identifier: MIT
/* Adds up an observer's window by kind of work, and by the method that asked for it. */
#include "diagnose/gather.h"

enum {
    HOT_PLACES = 4 /* of each kind */
};

static int by_time(const void *a, const void *b)
{
    const struct work *left = *(void *const *)a, *right = *(void *const *)b;
    return (left->time < right->time) - (left->time > right->time);
}

static int by_place_time(const void *a, const void *b)
{
    const struct work_place *left = a, *right = b;
    return (left->time < right->time) - (left->time > right->time);
}

static const char *name_of(const struct frame *frame)
{
    return frame ? frame->name : NULL;
}

/* Equal names are one string. */
static const char *key_of(const struct work *work)
{
    bool by_call = !work->own || work->kind == WORK_TYPE_FOUND || work->kind == WORK_TYPE_ABSENT;
    return name_of(by_call ? work->call : work->own);
}

/* A place keeps the line and the call of its costliest part, which comes first. */
static void add_places(const GPtrArray *sorted, enum work_kind kind, struct hot_work *hot)
{
    g_autoptr(GHashTable) indexes = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < sorted->len; i++) {
        const struct work *work = sorted->pdata[i];
        if (work->kind != kind)
            continue;
        guint index = GPOINTER_TO_UINT(g_hash_table_lookup(indexes, key_of(work)));
        if (!index) {
            struct work_place first = {g_strdup(name_of(work->own)), g_strdup(name_of(work->call)),
                                       .line = work->own ? work->own->line : 0};
            index = g_array_append_val(hot->places, first)->len;
            g_hash_table_insert(indexes, (void *)key_of(work), GUINT_TO_POINTER(index));
        }
        struct work_place *place = &g_array_index(hot->places, struct work_place, index - 1);
        place->time += work->time;
        place->call_time += g_strcmp0(place->call, name_of(work->call)) ? 0 : work->time;
        hot->time += work->time;
    }
    g_array_sort(hot->places, by_place_time);
    g_array_set_size(hot->places, MIN(hot->places->len, HOT_PLACES));
}

static void note_times(const struct slice *slice, struct evidence *evidence)
{
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, slice->links->works);
    for (void *work; g_hash_table_iter_next(&iterator, &work, NULL);) {
        struct hot_work *hot = &evidence->work[((const struct work *)work)->kind];
        hot->slices += hot->last != slice->health.time;
        hot->last = slice->health.time;
        hot->first = hot->first ?: hot->last;
    }
}

void gather_work(const struct observer *observer, struct evidence *evidence)
{
    g_autoptr(GHashTable) works = works_new();
    for (const GList *link = observer->slices.head->next; link; link = link->next) {
        const struct slice *slice = link->data;
        works_merge(works, slice->links->works);
        note_times(slice, evidence);
    }
    g_autoptr(GPtrArray) sorted = g_ptr_array_new();
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, works);
    for (void *work; g_hash_table_iter_next(&iterator, &work, NULL);)
        g_ptr_array_add(sorted, work);
    g_ptr_array_sort(sorted, by_time);
    for (int kind = 0; kind < WORK_KINDS; kind++)
        add_places(sorted, (enum work_kind)kind, &evidence->work[kind]);
    evidence->knows_own_work = observer->keeps_own_work;
}
