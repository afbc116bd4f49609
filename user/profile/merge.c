// SPDX-License-Identifier: MIT
#include "profile/merge.h"

/* With that of a single file, this keeps sums from overflowing. */
#define MAX_SUM (INT64_C(1) << 61)

/* Slices wait until the whole period is known, which decides how long the sum's are. */
struct timed_slice {
    nanos time;
    struct totals totals;
};

struct merger {
    struct profile *sum;
    size_t parts;
    GArray *slices;
    nanos start, end, length;
    bool lacks_timeline, lacks_length;
};

struct merger *merger_new(void)
{
    struct merger *merger = g_new(struct merger, 1);
    *merger = (struct merger){.slices = g_array_new(FALSE, FALSE, sizeof(struct timed_slice)),
                              .start = INT64_MAX,
                              .end = INT64_MIN};
    return merger;
}

void merger_free(struct merger *merger)
{
    if (!merger)
        return;
    profile_free(merger->sum);
    g_array_unref(merger->slices);
    g_free(merger);
}

static void note_times(struct merger *merger, const struct profile *part)
{
    merger->parts++;
    merger->start = MIN(merger->start, part->start);
    merger->end = MAX(merger->end, part->end);
    merger->length = MIN(merger->length + part->end - part->start, MAX_SUM);
    merger->lacks_length |= part->end == part->start;
    merger->lacks_timeline |= part->lacks_start || (part->slices->len == 0 && part->totals.samples);
    for (guint i = 0; i < part->slices->len; i++) {
        struct timed_slice slice = {part->start + i * part->slice_time,
                                    g_array_index(part->slices, struct totals, i)};
        g_array_append_val(merger->slices, slice);
    }
}

static void add_sum(const struct sample *sample, uint64_t count, void *sum)
{
    struct sample copy = *sample;
    const struct frame *root = origin_root(sample->origin);
    copy.origin = root ? profile_origin(sum, root) : NULL;
    profile_add_many(sum, &copy, count);
}

static bool is_countable(const struct profile *profile)
{
    return profile->measure == MEASURE_CPU || profile->measure == MEASURE_SAMPLES;
}

static bool make_alike(struct merger *merger, struct profile *part, GError **error)
{
    struct profile *sum = merger->sum;
    if (sum->totals.value > MAX_SUM || sum->totals.lost_value > MAX_SUM)
        return fail(error, "its values are too large to add to those of the files before it");
    if (sum->measure == part->measure)
        return true;
    if (!is_countable(sum) || !is_countable(part))
        return fail(error, "it measures %s, and the files before it %s",
                    measures[part->measure].name, measures[sum->measure].name);
    profile_forget_values(sum);
    profile_forget_values(part);
    merger->lacks_timeline = true;
    return true;
}

bool merger_add(struct merger *merger, struct profile *profile, GError **error)
{
    g_autoptr(Profile) part = profile;
    if (merger->sum && !make_alike(merger, part, error))
        return false;
    note_times(merger, part);
    if (!merger->sum) {
        merger->sum = g_steal_pointer(&part);
        return true;
    }
    struct profile *sum = merger->sum;
    profile_each(part, add_sum, sum);
    totals_add_loss(&sum->totals,
                    &(struct loss){.count = part->totals.lost, .value = part->totals.lost_value});
    sum->lacks_start |= part->lacks_start;
    sum->lacks_losses |= part->lacks_losses;
    return true;
}

struct profile *merger_finish(struct merger *merger)
{
    struct profile *sum = g_steal_pointer(&merger->sum);
    if (merger->parts < 2)
        return sum;
    if (sum->lacks_start)
        profile_set_period(sum, 0, merger->lacks_length ? 0 : merger->length);
    else
        profile_set_period(sum, merger->start, merger->end);
    for (guint i = 0; !merger->lacks_timeline && i < merger->slices->len; i++) {
        const struct timed_slice *slice = &g_array_index(merger->slices, struct timed_slice, i);
        profile_add_slice(sum, slice->time, &slice->totals);
    }
    return sum;
}
