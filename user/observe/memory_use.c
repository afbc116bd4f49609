// SPDX-License-Identifier: MIT
#include "observe/memory_use.h"

enum {
    NAMED_THREADS = 32 /* of each count: those that allocated most */
};

static const nanos lookup_pause = 30 * SECOND;

struct allocating_thread {
    char *name;
    int64_t bytes[2]; /* in the older and the newer stretch */
};

static void free_thread(void *thread)
{
    g_free(((struct allocating_thread *)thread)->name);
    g_free(thread);
}

void memory_watch_init(struct memory_watch *watch, const struct runtime *runtime, nanos window)
{
    *watch = (struct memory_watch){
        .use = {.allocated = HEALTH_UNKNOWN, .allocation_rate = HEALTH_UNKNOWN},
        .counting = {0, window / 2, .share = 0.01},
        .runtime = runtime,
        .window = window,
        .reader = allocation_open(runtime, NULL),
        .threads = g_hash_table_new_full(NULL, NULL, NULL, free_thread),
    };
}

void memory_watch_clear(struct memory_watch *watch)
{
    allocation_close(watch->reader);
    allocated_clear(&watch->allocated);
    g_hash_table_unref(watch->threads);
    g_free(watch->directory);
}

static gboolean age_thread(G_GNUC_UNUSED void *tid, void *pointer, void *watch)
{
    struct allocating_thread *thread = pointer;
    thread->bytes[0] = ((struct memory_watch *)watch)->window ? thread->bytes[1] : 0;
    thread->bytes[1] = 0;
    return thread->bytes[0] == 0;
}

static void start_stretch(struct memory_watch *watch)
{
    watch->marks[0] = watch->window ? watch->marks[1] : watch->counted;
    watch->marks[1] = watch->counted;
    g_hash_table_foreach_remove(watch->threads, age_thread, watch);
}

static void count_threads(struct memory_watch *watch)
{
    allocated_read(&watch->allocated, watch->reader);
    for (guint i = 0; i < MIN(watch->allocated.rises->len, NAMED_THREADS); i++) {
        const struct thread_bytes *rise =
            &g_array_index(watch->allocated.rises, struct thread_bytes, i);
        void *tid = GINT_TO_POINTER(rise->inner_tid);
        struct allocating_thread *thread = g_hash_table_lookup(watch->threads, tid);
        if (!thread)
            g_hash_table_insert(watch->threads, tid, thread = g_new0(struct allocating_thread, 1));
        thread->name =
            thread->name ?: allocation_ops(watch->reader)->thread_name(watch->reader, rise->thread);
        thread->bytes[1] += rise->bytes;
    }
}

static int64_t per_second(int64_t bytes, nanos span)
{
    return (int64_t)MIN((double)bytes / to_seconds(span), 1e18);
}

static int by_rate(gconstpointer left, gconstpointer right)
{
    const struct allocator *a = left, *b = right;
    return (a->rate < b->rate) - (a->rate > b->rate);
}

static void rank_threads(struct memory_watch *watch)
{
    g_autoptr(GHashTable) named = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, watch->threads);
    for (void *pointer; g_hash_table_iter_next(&iterator, NULL, &pointer);) {
        const struct allocating_thread *thread = pointer;
        struct allocator cut = {0};
        const char *end;
        g_strlcpy(cut.name, thread->name ?: "unknown", sizeof cut.name);
        g_utf8_validate(cut.name, -1, &end);
        cut.name[end - cut.name] = '\0';
        struct allocator *sum = g_hash_table_lookup(named, cut.name);
        if (!sum) {
            sum = g_memdup2(&cut, sizeof cut);
            g_hash_table_insert(named, sum->name, sum);
        }
        sum->rate += per_second(thread->bytes[0] + thread->bytes[1], watch->use.span);
    }
    g_autoptr(GList) sorted = g_list_sort(g_hash_table_get_values(named), by_rate);
    const GList *item = sorted;
    for (size_t i = 0; i < TOP_ALLOCATORS; i++, item = g_list_next(item))
        watch->use.allocators[i] = item ? *(struct allocator *)item->data : (struct allocator){0};
}

static int64_t rise(int64_t from, int64_t to)
{
    return from == HEALTH_UNKNOWN || to == HEALTH_UNKNOWN ? HEALTH_UNKNOWN : MAX(to - from, 0);
}

static void count(struct memory_watch *watch, const struct health *health)
{
    struct memory_use *use = &watch->use;
    bool first = watch->counted.time == 0;
    if (watch->counted.time - watch->marks[1].time >= watch->window)
        start_stretch(watch);
    if (watch->reader) {
        count_threads(watch);
        use->allocated = watch->allocated.total;
    }
    const struct vm_totals *totals = &health->totals;
    struct memory_mark before = watch->counted;
    /* Some collectors count their concurrent work too, which is in no safepoint. */
    nanos paused = MIN(totals->collection_time, totals->safepoint_time);
    if (!first && paused != HEALTH_UNKNOWN)
        paused =
            before.pause_time + MIN(rise(watch->totals.collection_time, totals->collection_time),
                                    rise(watch->totals.safepoint_time, totals->safepoint_time));
    watch->totals = *totals;
    watch->counted = (struct memory_mark){health->time,          paused,
                                          totals->collections,   use->allocated,
                                          use->process.refaults, use->process.level};
    if (first)
        watch->marks[0] = watch->marks[1] = watch->counted;

    const struct memory_mark *from = &watch->marks[0];
    use->collections = totals->collections;
    use->pause_time = paused;
    use->span = health->time - from->time;
    use->recent_collections = rise(from->collections, totals->collections);
    use->recent_pause_time = rise(from->pause_time, paused);
    use->recent_refaults = from->level == use->process.level
                               ? rise(from->refaults, use->process.refaults)
                               : HEALTH_UNKNOWN;
    if (watch->reader && use->span > 0) {
        use->allocation_rate = per_second(use->allocated - from->allocated, use->span);
        rank_threads(watch);
    }
}

void memory_watch_poll(struct memory_watch *watch, const struct health *health)
{
    const struct target *target = watch->runtime->target;
    if (health->time >= watch->next_lookup) {
        g_free(watch->directory);
        watch->directory = memory_limit_directory(target);
        watch->next_lookup = health->time + lookup_pause;
    }
    watch->use.heap = health->heap;
    if (periodic_begin(&watch->counting, 1)) {
        watch->use.process = memory_limit_read(target, watch->directory);
        count(watch, health);
        periodic_end(&watch->counting);
    }
}
