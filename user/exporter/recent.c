// SPDX-License-Identifier: MIT
/* Samples are logged in segments, each with its own stacks, so that old ones can be freed whole. */
#include "exporter/recent.h"

#include "base/lock.h"

/* Longer than a period of the history, and than the window of a finding. */
#define LEAST_TIME (70 * SECOND)
#define SEGMENT_TIME (30 * SECOND)

enum {
    SEGMENTS = 6
};

/* A sample with its repeats, of any number of threads. */
struct entry {
    nanos time;
    int64_t value;                     /* of one thread */
    const struct aggregate *aggregate; /* NULL for a loss */
    pid_t pid;
    uint32_t count; /* of the sample and its repeats, or of the samples that were lost */
    uint32_t threads;
    bool cut, failed;
};

struct segment {
    struct profile *stacks;
    GArray *entries;
    GHashTable *latest; /* for ticks: by aggregate, the index of its last entry, from 1 */
};

/* Each measure has its own, so that none can crowd out another. */
struct log {
    size_t size;
    nanos start;     /* nothing since has been dropped */
    GQueue segments; /* the oldest first */
};

struct recent {
    pthread_mutex_t lock;
    struct log logs[MEASURE_COUNT];
    GQueue holds; /* instants, the oldest first */
};

static void segment_free(void *element)
{
    struct segment *segment = element;
    profile_free(segment->stacks);
    g_array_unref(segment->entries);
    g_hash_table_unref(segment->latest);
    g_free(segment);
}

static size_t segment_size(const struct segment *segment)
{
    return profile_size(segment->stacks) + segment->entries->len * sizeof(struct entry);
}

struct recent *recent_new(size_t size)
{
    struct recent *recent = g_new(struct recent, 1);
    *recent = (struct recent){.lock = PTHREAD_MUTEX_INITIALIZER};
    for (enum measure i = 0; i < MEASURE_COUNT; i++)
        recent->logs[i] =
            (struct log){i == MEASURE_CPU ? size : size / 3, clock_now(), G_QUEUE_INIT};
    return recent;
}

void recent_free(struct recent *recent)
{
    if (!recent)
        return;
    for (enum measure i = 0; i < MEASURE_COUNT; i++)
        g_queue_clear_full(&recent->logs[i].segments, segment_free);
    g_free(recent);
}

static void drop_oldest(struct log *log)
{
    struct segment *oldest = g_queue_pop_head(&log->segments);
    log->start = MAX(log->start, oldest->stacks->end);
    segment_free(oldest);
}

static size_t total_size(const struct log *log)
{
    size_t size = 0;
    for (const GList *link = log->segments.head; link; link = link->next)
        size += segment_size(link->data);
    return size;
}

static struct segment *open_segment(struct recent *recent, enum measure measure, nanos time)
{
    struct log *log = &recent->logs[measure];
    const size_t full = log->size / SEGMENTS;
    struct segment *segment = g_queue_peek_tail(&log->segments);
    if (segment && time - segment->stacks->start < SEGMENT_TIME && segment_size(segment) < full)
        return segment;

    if (segment)
        g_hash_table_remove_all(segment->latest);
    while (total_size(log) > log->size - full)
        drop_oldest(log);
    segment = g_new(struct segment, 1);
    *segment = (struct segment){profile_new(measure, time, false),
                                g_array_new(FALSE, FALSE, sizeof(struct entry)),
                                g_hash_table_new(NULL, NULL)};
    g_queue_push_tail(&log->segments, segment);
    return segment;
}

/* A pool's threads wait in one place over the same ticks, and so share an entry. */
static bool join_latest(struct segment *segment, const struct entry *entry)
{
    guint index = GPOINTER_TO_UINT(g_hash_table_lookup(segment->latest, entry->aggregate));
    struct entry *latest = index ? &g_array_index(segment->entries, struct entry, index - 1) : NULL;
    if (latest && latest->time == entry->time && latest->value == entry->value &&
        latest->count == entry->count) {
        latest->threads++;
        return true;
    }
    g_hash_table_insert(segment->latest, (void *)entry->aggregate,
                        GUINT_TO_POINTER(segment->entries->len + 1));
    return false;
}

void recent_add(struct recent *recent, const struct sample *sample)
{
    HOLD(&recent->lock);
    struct segment *segment = open_segment(recent, sample->measure, sample->time);
    struct entry entry = {
        .time = sample->time,
        .value = sample->value,
        .aggregate = profile_add_many(segment->stacks, sample, sample->repeats + 1ULL),
        .pid = sample->pid,
        .count = sample->repeats + 1,
        .threads = 1,
        .cut = sample->cut,
        .failed = sample->failed,
    };
    profile_finish(segment->stacks,
                   entry.time + sample->repeats * MAX(entry.value / entry.count, 1));
    if (sample->state <= JAVA_RUNNING || !join_latest(segment, &entry))
        g_array_append_val(segment->entries, entry);
}

void recent_add_loss(struct recent *recent, const struct loss *loss)
{
    HOLD(&recent->lock);
    struct segment *segment = open_segment(recent, loss->measure, loss->time);
    profile_add_loss(segment->stacks, loss);
    struct entry entry = {
        .time = loss->time,
        .value = loss->value,
        .pid = loss->pid,
        .count = (uint32_t)MIN(loss->count, UINT32_MAX),
    };
    g_array_append_val(segment->entries, entry);
}

nanos recent_hold(struct recent *recent)
{
    HOLD(&recent->lock);
    nanos now = clock_now();
    g_queue_push_tail(&recent->holds, GSIZE_TO_POINTER(now));
    return now;
}

void recent_release(struct recent *recent, nanos hold)
{
    HOLD(&recent->lock);
    g_queue_remove(&recent->holds, GSIZE_TO_POINTER(hold));
}

void recent_expire(struct recent *recent, nanos now)
{
    HOLD(&recent->lock);
    nanos needed = now - LEAST_TIME;
    if (recent->holds.head)
        needed = MIN(needed, (nanos)GPOINTER_TO_SIZE(recent->holds.head->data));
    for (struct log *log = recent->logs; log < recent->logs + MEASURE_COUNT; log++)
        for (const struct segment *oldest;
             (oldest = g_queue_peek_head(&log->segments)) && oldest->stacks->end < needed;)
            drop_oldest(log);
}

/* Keeps of an entry what lies in the time. False if that is nothing. */
static bool clip(struct entry *entry, nanos from, nanos until)
{
    if (!entry->aggregate || entry->count == 1)
        return entry->time >= from && entry->time < until;
    int64_t each = MAX(entry->value / entry->count, 1);
    int64_t first = MAX((from - entry->time + each - 1) / each, 0);
    int64_t end = MIN((until - entry->time + each - 1) / each, entry->count);
    entry->time += first * each;
    entry->value = (end - first) * each;
    entry->count = (uint32_t)(end - first);
    return end > first;
}

/* Gives the sample the frames of a stack, but for the mark that the profile will add again. */
static void set_frames(struct sample *sample, const struct stack *stack, GPtrArray *frames)
{
    g_ptr_array_set_size(frames, 0);
    for (; stack && (stack->caller || !(sample->failed || sample->cut)); stack = stack->caller)
        g_ptr_array_add(frames, (void *)stack->frame);
    sample->depth = frames->len;
    sample->frames = (const struct frame *const *)frames->pdata;
}

struct replay {
    struct profile *profile;
    GHashTable *roots;
    GPtrArray *frames, *owner_frames;
};

static void replay_entry(const struct replay *replay, const struct entry *entry)
{
    const struct aggregate *aggregate = entry->aggregate;
    if (!aggregate) {
        profile_add_loss(
            replay->profile,
            &(struct loss){.time = entry->time, .value = entry->value, .count = entry->count});
        return;
    }
    const char *root =
        replay->roots ? g_hash_table_lookup(replay->roots, GINT_TO_POINTER(entry->pid)) : "";
    g_autofree char *unnamed = root ? NULL : g_strdup_printf("pid %d", entry->pid);
    struct sample owner = {0};
    struct sample sample = {
        .time = entry->time,
        .value = entry->value,
        .repeats = entry->count - 1,
        .measure = replay->profile->measure,
        .pid = entry->pid,
        .thread_name = root ?: unnamed,
        .category = aggregate->category,
        .in_counter_site = aggregate->in_counter_site,
        .sites_unknown = aggregate->sites_unknown,
        .state = aggregate->state,
        .idle = aggregate->idle,
        .class_name = aggregate->class_name,
        .owner = aggregate->owner ? &owner : NULL,
        .failed = entry->failed,
        .cut = entry->cut,
    };
    set_frames(&sample, aggregate->stack, replay->frames);
    set_frames(&owner, aggregate->owner, replay->owner_frames);
    profile_add_times(replay->profile, &sample, entry->threads);
}

struct profile *recent_profile(struct recent *recent, const struct recent_query *query)
{
    HOLD(&recent->lock);
    const struct log *log = &recent->logs[query->measure];
    nanos from = MIN(MAX(query->from, log->start), query->until);
    g_autoptr(GPtrArray) frames = g_ptr_array_new();
    g_autoptr(GPtrArray) owner_frames = g_ptr_array_new();
    struct replay replay = {profile_new(query->measure, from, query->roots != NULL), query->roots,
                            frames, owner_frames};
    for (const GList *link = log->segments.head; link; link = link->next) {
        const struct segment *segment = link->data;
        for (guint i = 0; segment->stacks->end >= from && i < segment->entries->len; i++) {
            struct entry entry = g_array_index(segment->entries, struct entry, i);
            if ((!query->pid || entry.pid == query->pid) && clip(&entry, from, query->until))
                replay_entry(&replay, &entry);
        }
    }
    profile_finish(replay.profile, query->until);
    return replay.profile;
}
