// SPDX-License-Identifier: MIT
/* Samples are logged in segments, each with its own stacks, so that old ones can be freed whole. */
#include "exporter/recent.h"

#include "base/lock.h"

enum {
    SEGMENTS = 6
};

struct entry {
    nanos time, value;
    const struct aggregate *aggregate; /* NULL for a loss */
    pid_t pid;
    uint32_t count; /* of a sample's frames, or of the samples that were lost */
    bool cut, failed;
};

struct segment {
    struct profile *stacks;
    GArray *entries;
};

struct recent {
    pthread_mutex_t lock;
    size_t size;
    nanos start;     /* nothing since has been dropped */
    GQueue segments; /* the oldest first */
};

static void segment_free(void *element)
{
    struct segment *segment = element;
    profile_free(segment->stacks);
    g_array_unref(segment->entries);
    g_free(segment);
}

static size_t segment_size(const struct segment *segment)
{
    return profile_size(segment->stacks) + segment->entries->len * sizeof(struct entry);
}

struct recent *recent_new(size_t size)
{
    struct recent *recent = g_new(struct recent, 1);
    *recent = (struct recent){PTHREAD_MUTEX_INITIALIZER, size, clock_now(), G_QUEUE_INIT};
    return recent;
}

void recent_free(struct recent *recent)
{
    if (!recent)
        return;
    g_queue_clear_full(&recent->segments, segment_free);
    g_free(recent);
}

static void drop_oldest(struct recent *recent)
{
    struct segment *oldest = g_queue_pop_head(&recent->segments);
    recent->start = MAX(recent->start, oldest->stacks->end);
    segment_free(oldest);
}

static size_t total_size(const struct recent *recent)
{
    size_t size = 0;
    for (const GList *link = recent->segments.head; link; link = link->next)
        size += segment_size(link->data);
    return size;
}

static struct segment *open_segment(struct recent *recent, nanos time)
{
    const size_t full = recent->size / SEGMENTS;
    struct segment *segment = g_queue_peek_tail(&recent->segments);
    if (segment && time - segment->stacks->start < RECENT_TIME / SEGMENTS &&
        segment_size(segment) < full)
        return segment;

    while (total_size(recent) > recent->size - full)
        drop_oldest(recent);
    segment = g_new(struct segment, 1);
    *segment = (struct segment){profile_new(MEASURE_CPU, time, false),
                                g_array_new(FALSE, FALSE, sizeof(struct entry))};
    g_queue_push_tail(&recent->segments, segment);
    return segment;
}

void recent_add(struct recent *recent, const struct sample *sample)
{
    HOLD(&recent->lock);
    struct segment *segment = open_segment(recent, sample->time);
    struct entry entry = {
        .time = sample->time,
        .value = sample->value,
        .aggregate = profile_add(segment->stacks, sample),
        .pid = sample->pid,
        .count = (uint32_t)sample->depth,
        .cut = sample->cut,
        .failed = sample->failed,
    };
    g_array_append_val(segment->entries, entry);
}

void recent_add_loss(struct recent *recent, const struct loss *loss)
{
    HOLD(&recent->lock);
    struct segment *segment = open_segment(recent, loss->time);
    profile_add_loss(segment->stacks, loss);
    struct entry entry = {
        .time = loss->time,
        .value = loss->value,
        .pid = loss->pid,
        .count = (uint32_t)MIN(loss->count, UINT32_MAX),
    };
    g_array_append_val(segment->entries, entry);
}

void recent_expire(struct recent *recent, nanos now)
{
    const nanos grace = 10 * SECOND; /* for the longest request to be answered */
    HOLD(&recent->lock);
    for (const struct segment *oldest; (oldest = g_queue_peek_head(&recent->segments)) &&
                                       now - oldest->stacks->end > RECENT_TIME + grace;)
        drop_oldest(recent);
}

static void replay(const struct entry *entry, struct profile *profile, GHashTable *roots,
                   GPtrArray *frames)
{
    if (!entry->aggregate) {
        profile_add_loss(
            profile,
            &(struct loss){.time = entry->time, .value = entry->value, .count = entry->count});
        return;
    }
    g_ptr_array_set_size(frames, 0);
    for (const struct stack *at = entry->aggregate->stack; frames->len < entry->count;
         at = at->caller)
        g_ptr_array_add(frames, (void *)at->frame);

    const char *root = roots ? g_hash_table_lookup(roots, GINT_TO_POINTER(entry->pid)) : "";
    g_autofree char *unnamed = root ? NULL : g_strdup_printf("pid %d", entry->pid);
    struct sample sample = {
        .time = entry->time,
        .value = entry->value,
        .pid = entry->pid,
        .thread_name = root ?: unnamed,
        .category = entry->aggregate->category,
        .in_counter_site = entry->aggregate->in_counter_site,
        .sites_unknown = entry->aggregate->sites_unknown,
        .failed = entry->failed,
        .cut = entry->cut,
        .depth = frames->len,
        .frames = (const struct frame *const *)frames->pdata,
    };
    profile_add(profile, &sample);
}

struct profile *recent_profile(struct recent *recent, const struct recent_query *query)
{
    HOLD(&recent->lock);
    nanos from = MIN(MAX(query->from, recent->start), query->until);
    struct profile *profile = profile_new(MEASURE_CPU, from, query->roots != NULL);
    g_autoptr(GPtrArray) frames = g_ptr_array_new();
    for (const GList *link = recent->segments.head; link; link = link->next) {
        const struct segment *segment = link->data;
        for (guint i = 0; segment->stacks->end >= from && i < segment->entries->len; i++) {
            const struct entry *entry = &g_array_index(segment->entries, struct entry, i);
            if (entry->time >= from && entry->time < query->until &&
                (!query->pid || entry->pid == query->pid))
                replay(entry, profile, query->roots, frames);
        }
    }
    profile_finish(profile, query->until);
    return profile;
}
