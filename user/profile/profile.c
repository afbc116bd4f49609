// SPDX-License-Identifier: MIT
#include "profile/profile.h"

#define FIRST_SLICE_TIME (125 * MILLISECOND)

struct profile_index {
    GHashTable *frames;     /* a set that holds one reference to each */
    GHashTable *stacks;     /* a set of struct stack */
    GHashTable *aggregates; /* a set of struct aggregate */
    GHashTable *origins;    /* by their roots */
    GStringChunk *labels;
    GPtrArray *last_path; /* the stacks from the root to the last sample's leaf */
    GPtrArray *last_owner_path;
    const struct frame *failed_mark, *cut_mark;
};

static guint mix(uint64_t a, uint64_t b)
{
    const uint64_t golden = UINT64_C(0x9e3779b97f4a7c15);
    return (guint)((a * golden + b) * golden >> 32);
}

static guint stack_hash(gconstpointer key)
{
    const struct stack *stack = key;
    return mix((uintptr_t)stack->caller, (uintptr_t)stack->frame);
}

static gboolean stack_equal(gconstpointer left, gconstpointer right)
{
    const struct stack *a = left, *b = right;
    return a->caller == b->caller && a->frame == b->frame;
}

static guint aggregate_hash(gconstpointer key)
{
    const struct aggregate *aggregate = key;
    return mix((uintptr_t)aggregate->stack, (uintptr_t)aggregate->thread_name +
                                                (uintptr_t)aggregate->owner +
                                                (uint64_t)aggregate->pid);
}

static gboolean aggregate_equal(gconstpointer left, gconstpointer right)
{
    const struct aggregate *a = left, *b = right;
    return a->stack == b->stack && a->thread_name == b->thread_name && a->pid == b->pid &&
           a->origin == b->origin && a->category == b->category &&
           a->in_counter_site == b->in_counter_site && a->sites_unknown == b->sites_unknown &&
           a->state == b->state && a->idle == b->idle && a->class_name == b->class_name &&
           a->owner == b->owner;
}

struct profile *profile_new(enum measure measure, nanos start, bool by_thread)
{
    struct profile_index *index = g_new(struct profile_index, 1);
    *index = (struct profile_index){
        .frames = g_hash_table_new_full(NULL, NULL, frame_unref, NULL),
        .stacks = g_hash_table_new_full(stack_hash, stack_equal, g_free, NULL),
        .aggregates = g_hash_table_new(aggregate_hash, aggregate_equal),
        .origins = g_hash_table_new_full(NULL, NULL, frame_unref, g_free),
        .labels = g_string_chunk_new(256),
        .last_path = g_ptr_array_new(),
        .last_owner_path = g_ptr_array_new(),
        .failed_mark = frame_intern(&(struct frame){.name = "[failed]", .kind = FRAME_MARK}),
        .cut_mark = frame_intern(&(struct frame){.name = "[cut]", .kind = FRAME_MARK}),
    };
    g_hash_table_add(index->frames, (void *)index->failed_mark);
    g_hash_table_add(index->frames, (void *)index->cut_mark);

    struct profile *profile = g_new(struct profile, 1);
    *profile = (struct profile){
        .start = start,
        .end = start,
        .aggregates = g_ptr_array_new_with_free_func(g_free),
        .slice_time = FIRST_SLICE_TIME,
        .slices = g_array_new(FALSE, TRUE, sizeof(struct totals)),
        .by_thread = by_thread,
        .measure = measure,
        .index = index,
    };
    return profile;
}

void profile_free(struct profile *profile)
{
    if (!profile)
        return;
    g_hash_table_unref(profile->index->aggregates);
    g_hash_table_unref(profile->index->stacks);
    g_hash_table_unref(profile->index->frames);
    g_hash_table_unref(profile->index->origins);
    g_string_chunk_free(profile->index->labels);
    g_ptr_array_unref(profile->index->last_path);
    g_ptr_array_unref(profile->index->last_owner_path);
    g_free(profile->index);
    g_ptr_array_unref(profile->aggregates);
    g_array_unref(profile->slices);
    g_free(profile);
}

static void halve_slices(struct profile *profile)
{
    struct totals *slices = (struct totals *)profile->slices->data;
    for (size_t i = 1; i < profile->slices->len; i++) {
        if (i % 2 == 0)
            slices[i / 2] = slices[i];
        else
            totals_merge(&slices[i / 2], &slices[i]);
    }
    g_array_set_size(profile->slices, (profile->slices->len + 1) / 2);
    profile->slice_time *= 2;
}

static struct totals *slice_at(struct profile *profile, nanos time)
{
    profile->end = MAX(profile->end, time);
    nanos age = MAX(time - profile->start, 0);
    while (age / profile->slice_time >= MAX_SLICES)
        halve_slices(profile);
    guint slice = (guint)(age / profile->slice_time);
    if (slice >= profile->slices->len)
        g_array_set_size(profile->slices, slice + 1);
    return &g_array_index(profile->slices, struct totals, slice);
}

static void totals_add_times(struct totals *totals, struct sample sample, uint32_t times)
{
    sample.value *= times;
    totals_add_many(totals, &sample, ((uint64_t)sample.repeats + 1) * times);
}

static void add_to_slices(struct profile *profile, const struct sample *sample, uint32_t times)
{
    int64_t left = (int64_t)sample->repeats + 1, each = MAX(sample->value / left, 1);
    struct sample part = *sample;
    while (left > 1) {
        struct totals *slice = slice_at(profile, part.time);
        nanos room = profile->slice_time - MAX(part.time - profile->start, 0) % profile->slice_time;
        int64_t count = (room + each - 1) / each;
        if (count >= left)
            break;
        struct sample first = part;
        first.repeats = (uint32_t)count - 1;
        first.value = count * each;
        totals_add_times(slice, first, times);
        part.time += first.value;
        part.value -= first.value;
        part.repeats -= (uint32_t)count;
        left -= count;
    }
    totals_add_times(slice_at(profile, part.time), part, times);
    profile->end = MAX(profile->end, sample->time + sample->repeats * each);
}

static struct stack *callee_of(struct profile_index *index, const struct stack *caller,
                               const struct frame *frame)
{
    struct stack wanted = {caller, frame};
    struct stack *stack = g_hash_table_lookup(index->stacks, &wanted);
    if (!stack) {
        stack = g_memdup2(&wanted, sizeof wanted);
        g_hash_table_add(index->stacks, stack);
        if (!g_hash_table_contains(index->frames, frame))
            g_hash_table_add(index->frames, (void *)frame_ref(frame));
    }
    return stack;
}

const struct stack *profile_stack(struct profile *profile, const struct stack *caller,
                                  const struct frame *frame)
{
    return callee_of(profile->index, caller, frame);
}

/* Samples that follow each other mostly share their outer frames, which then need no look-up. */
static const struct stack *descend(struct profile_index *index, GPtrArray *path, guint depth,
                                   const struct frame *frame)
{
    if (depth < path->len && ((const struct stack *)path->pdata[depth])->frame == frame)
        return path->pdata[depth];

    struct stack *stack = callee_of(index, depth ? path->pdata[depth - 1] : NULL, frame);
    g_ptr_array_set_size(path, (int)depth);
    g_ptr_array_add(path, stack);
    return stack;
}

static const struct stack *intern_stack(struct profile_index *index, GPtrArray *path,
                                        const struct sample *sample)
{
    const struct stack *stack = NULL;
    guint depth = 0;
    if (sample->failed || sample->cut || sample->depth == 0)
        stack = descend(index, path, depth++, sample->cut ? index->cut_mark : index->failed_mark);
    for (size_t i = sample->depth; i-- > 0;)
        stack = descend(index, path, depth++, sample->frames[i]);
    return stack;
}

static const struct aggregate *add_aggregate(struct profile *profile, const struct aggregate *model)
{
    struct profile_index *index = profile->index;
    struct aggregate wanted = *model;
    wanted.class_name =
        model->class_name ? g_string_chunk_insert_const(index->labels, model->class_name) : NULL;
    wanted.thread_name =
        profile->by_thread ? g_string_chunk_insert_const(index->labels, model->thread_name) : NULL;

    struct aggregate *aggregate = g_hash_table_lookup(index->aggregates, &wanted);
    if (aggregate) {
        aggregate->count += model->count;
        aggregate->value += model->value;
    } else {
        aggregate = g_memdup2(&wanted, sizeof wanted);
        g_hash_table_add(index->aggregates, aggregate);
        g_ptr_array_add(profile->aggregates, aggregate);
    }
    return aggregate;
}

static const struct aggregate *add_sum(struct profile *profile, const struct sample *sample,
                                       uint64_t count)
{
    struct profile_index *index = profile->index;
    totals_add_many(&profile->totals, sample, count);
    struct aggregate model = {
        .stack = intern_stack(index, index->last_path, sample),
        .thread_name = sample->thread_name,
        .origin = sample->origin,
        .pid = sample->pid,
        .category = sample->category,
        .in_counter_site = sample->in_counter_site,
        .sites_unknown = sample->sites_unknown,
        .idle = sample->idle,
        .state = sample->state,
        .class_name = sample->class_name,
        .owner = sample->owner ? intern_stack(index, index->last_owner_path, sample->owner) : NULL,
        .failed = sample->failed,
        .cut = sample->cut,
        .count = count,
        .value = sample->value,
    };
    return add_aggregate(profile, &model);
}

/* All of it but the stacks. */
static struct sample sample_of(const struct profile *profile, const struct aggregate *aggregate)
{
    return (struct sample){
        .time = profile->start,
        .value = aggregate->value,
        .pid = aggregate->pid,
        .thread_name = aggregate->thread_name ?: "unknown",
        .category = aggregate->category,
        .in_counter_site = aggregate->in_counter_site,
        .sites_unknown = aggregate->sites_unknown,
        .measure = profile->measure,
        .state = aggregate->state,
        .idle = aggregate->idle,
        .class_name = aggregate->class_name,
        .failed = aggregate->failed,
        .cut = aggregate->cut,
        .origin = aggregate->origin,
    };
}

void profile_add_aggregate(struct profile *profile, const struct aggregate *aggregate, nanos time)
{
    struct sample sample = sample_of(profile, aggregate);
    totals_add_many(&profile->totals, &sample, aggregate->count);
    totals_add_many(slice_at(profile, time), &sample, aggregate->count);
    add_aggregate(profile, aggregate);
}

const struct aggregate *profile_add(struct profile *profile, const struct sample *sample)
{
    add_to_slices(profile, sample, 1);
    return add_sum(profile, sample, (uint64_t)sample->repeats + 1);
}

void profile_add_times(struct profile *profile, const struct sample *sample, uint32_t times)
{
    struct sample all = *sample;
    all.value *= times;
    add_to_slices(profile, sample, times);
    add_sum(profile, &all, ((uint64_t)sample->repeats + 1) * times);
}

void profile_add_loss(struct profile *profile, const struct loss *loss)
{
    totals_add_loss(&profile->totals, loss);
    totals_add_loss(slice_at(profile, loss->time), loss);
}

void profile_finish(struct profile *profile, nanos end)
{
    slice_at(profile, end);
}

const struct aggregate *profile_add_many(struct profile *profile, const struct sample *sample,
                                         uint64_t count)
{
    return add_sum(profile, sample, count);
}

void profile_set_period(struct profile *profile, nanos start, nanos end)
{
    profile->start = start;
    profile->end = end;
    profile->slice_time = FIRST_SLICE_TIME;
    g_array_set_size(profile->slices, 0);
}

void profile_add_slice(struct profile *profile, nanos time, const struct totals *slice)
{
    slice_at(profile, profile->end);
    totals_merge(slice_at(profile, MIN(time, profile->end)), slice);
}

const struct origin *profile_origin(struct profile *profile, const struct frame *root)
{
    struct origin *origin = g_hash_table_lookup(profile->index->origins, root);
    if (!origin) {
        origin = g_memdup2(&(struct origin){.root = frame_ref(root)}, sizeof *origin);
        g_hash_table_insert(profile->index->origins, (void *)root, origin);
    }
    return origin;
}

static struct totals counts_of(const struct totals *totals)
{
    int64_t count = (int64_t)totals->samples;
    return (struct totals){totals->samples,
                           totals->failed,
                           totals->cut,
                           totals->lost,
                           .value = count,
                           .lost_value = (int64_t)totals->lost,
                           .sites_unknown_time = count,
                           .category_time[CATEGORY_UNKNOWN] = count};
}

void profile_forget_values(struct profile *profile)
{
    profile->measure = MEASURE_SAMPLES;
    for (guint i = 0; i < profile->slices->len; i++) {
        struct totals *slice = &g_array_index(profile->slices, struct totals, i);
        *slice = counts_of(slice);
    }
    struct totals sums = {0};
    for (guint i = 0; i < profile->aggregates->len; i++) {
        struct aggregate *aggregate = profile->aggregates->pdata[i];
        aggregate->value = (int64_t)aggregate->count;
        totals_add(&sums, &(struct sample){.value = aggregate->value,
                                           .category = aggregate->category,
                                           .in_counter_site = aggregate->in_counter_site,
                                           .sites_unknown = aggregate->sites_unknown});
    }
    sums.samples = profile->totals.samples;
    sums.failed = profile->totals.failed;
    sums.cut = profile->totals.cut;
    sums.lost = profile->totals.lost;
    sums.lost_value = (int64_t)sums.lost;
    profile->totals = sums;
}

/* The reverse of intern_stack. */
static void set_stack(const struct profile_index *index, const struct stack *stack,
                      GPtrArray *frames, struct sample *sample)
{
    g_ptr_array_set_size(frames, 0);
    for (; stack->caller; stack = stack->caller)
        g_ptr_array_add(frames, (void *)stack->frame);
    sample->failed = stack->frame == index->failed_mark;
    sample->cut = stack->frame == index->cut_mark;
    if (!sample->failed && !sample->cut)
        g_ptr_array_add(frames, (void *)stack->frame);
    sample->depth = frames->len;
    sample->frames = (const struct frame *const *)frames->pdata;
}

void profile_each(const struct profile *profile, sum_handler *handler, void *context)
{
    g_autoptr(GPtrArray) frames = g_ptr_array_new(), owner_frames = g_ptr_array_new();
    for (guint i = 0; i < profile->aggregates->len; i++) {
        const struct aggregate *aggregate = profile->aggregates->pdata[i];
        struct sample owner = {.thread_name = "unknown"};
        struct sample sample = sample_of(profile, aggregate);
        sample.owner = aggregate->owner ? &owner : NULL;
        set_stack(profile->index, aggregate->stack, frames, &sample);
        if (aggregate->owner)
            set_stack(profile->index, aggregate->owner, owner_frames, &owner);
        handler(&sample, aggregate->count, context);
    }
}

static void add_each(const struct sample *sample, uint64_t count, void *profile)
{
    add_sum(profile, sample, count);
}

void profile_add_all(struct profile *profile, const struct profile *more)
{
    profile_each(more, add_each, profile);
    profile->totals.lost += more->totals.lost;
    profile->totals.lost_value += more->totals.lost_value;
    for (guint i = 0; i < more->slices->len; i++)
        totals_merge(slice_at(profile, more->start + i * more->slice_time),
                     &g_array_index(more->slices, struct totals, i));
}

void profile_set_slice_time(struct profile *profile, nanos slice_time)
{
    profile->slice_time = MAX(slice_time, FIRST_SLICE_TIME);
}

size_t profile_size(const struct profile *profile)
{
    const size_t overhead = 40; /* of an allocation and its place in a hash table */
    return g_hash_table_size(profile->index->stacks) * (sizeof(struct stack) + overhead) +
           profile->aggregates->len * (sizeof(struct aggregate) + overhead);
}

void stack_frames(const struct stack *stack, GPtrArray *frames)
{
    int depth = 0;
    for (const struct stack *at = stack; at; at = at->caller)
        depth++;
    g_ptr_array_set_size(frames, depth);
    for (const struct stack *at = stack; at; at = at->caller)
        frames->pdata[--depth] = (void *)at->frame;
}
