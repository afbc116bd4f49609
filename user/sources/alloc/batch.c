// SPDX-License-Identifier: MIT
#include "sources/alloc/batch.h"

#include <math.h>

#include "sources/waits/kept.h"

enum {
    LEAST_SURVEYS = 4
};

static const double common_share = 0.02, notable_difference = 0.03;

struct stratum {
    struct object_kind kind;
    double value, buffered; /* of its samples; the latter is what stands for buffers */
    /* Sums over the surveys: of its bytes, their squares, and their products with the whole. */
    double found, found_squared, found_by_whole;
    double in_survey;
    double target; /* its corrected share of the buffered bytes, or -1 if it is not corrected */
    struct sample *last;
};

struct held {
    struct sample *sample;
    struct stratum *stratum;
    double buffered;
};

struct sums {
    double value, buffered, buffered_squared;
    double surveys, found, found_squared;
};

struct alloc_batch {
    GArray *held;
    GHashTable *strata;
    GStringChunk *names;
    struct sums sums;
};

static guint kind_hash(gconstpointer key)
{
    const struct object_kind *kind = key;
    return (guint)(kind->class >> 3) * 37 + kind->size_class;
}

static gboolean kind_equal(gconstpointer left, gconstpointer right)
{
    const struct object_kind *a = left, *b = right;
    return a->class == b->class && a->size_class == b->size_class;
}

static void clear_held(void *held)
{
    sample_release(((struct held *)held)->sample);
}

static void start(struct alloc_batch *batch)
{
    *batch = (struct alloc_batch){
        .held = g_array_new(FALSE, FALSE, sizeof(struct held)),
        .strata = g_hash_table_new_full(kind_hash, kind_equal, g_free, NULL),
        .names = g_string_chunk_new(1024),
    };
    g_array_set_clear_func(batch->held, clear_held);
}

static void clear(struct alloc_batch *batch)
{
    g_array_unref(batch->held);
    g_hash_table_unref(batch->strata);
    g_string_chunk_free(batch->names);
}

struct alloc_batch *alloc_batch_new(void)
{
    struct alloc_batch *batch = g_new(struct alloc_batch, 1);
    start(batch);
    return batch;
}

void alloc_batch_free(struct alloc_batch *batch)
{
    clear(batch);
    g_free(batch);
}

static struct stratum *stratum_of(struct alloc_batch *batch, struct object_kind kind)
{
    struct stratum *stratum = g_hash_table_lookup(batch->strata, &kind);
    if (!stratum) {
        stratum = g_memdup2(&(struct stratum){.kind = kind}, sizeof *stratum);
        g_hash_table_add(batch->strata, stratum);
    }
    return stratum;
}

void alloc_batch_add(struct alloc_batch *batch, const struct sample *sample,
                     struct object_kind kind, double own)
{
    struct held held = {sample_keep(sample), stratum_of(batch, kind),
                        (double)sample->value * (1 - own)};
    if (sample->class_name)
        held.sample->class_name = g_string_chunk_insert_const(batch->names, sample->class_name);
    g_array_append_val(batch->held, held);
    held.stratum->last = held.sample;
    held.stratum->value += (double)sample->value;
    held.stratum->buffered += held.buffered;
    batch->sums.value += (double)sample->value;
    batch->sums.buffered += held.buffered;
    batch->sums.buffered_squared += held.buffered * held.buffered;
}

struct object_kind alloc_batch_survey(struct alloc_batch *batch, const GArray *contents)
{
    const struct kind_bytes *items = (const struct kind_bytes *)contents->data;
    double whole = 0;
    for (guint i = 0; i < contents->len; i++) {
        stratum_of(batch, items[i].kind)->in_survey += (double)items[i].bytes;
        whole += (double)items[i].bytes;
    }
    batch->sums.surveys++;
    batch->sums.found += whole;
    batch->sums.found_squared += whole * whole;

    struct object_kind wanted = {0};
    for (guint i = 0; i < contents->len; i++) {
        struct stratum *stratum = stratum_of(batch, items[i].kind);
        stratum->found += stratum->in_survey;
        stratum->found_squared += stratum->in_survey * stratum->in_survey;
        stratum->found_by_whole += stratum->in_survey * whole;
        stratum->in_survey = 0;
        if (!stratum->last && stratum->found >= common_share * batch->sums.found)
            wanted = stratum->kind;
    }
    return wanted;
}

size_t alloc_batch_samples(const struct alloc_batch *batch)
{
    return batch->held->len;
}

int64_t alloc_batch_bytes(const struct alloc_batch *batch)
{
    return (int64_t)batch->sums.value;
}

/* That of a ratio. Buffers that all look alike may still have missed one that does not. */
static double survey_variance(const struct sums *sums, const struct stratum *stratum, double share)
{
    double squares = stratum->found_squared - 2 * share * stratum->found_by_whole +
                     share * share * sums->found_squared;
    return MAX(squares, 0) / (sums->found * sums->found) * sums->surveys / (sums->surveys - 1) +
           0.5 / (sums->surveys * sums->surveys);
}

/* The samples' share stands unless chance cannot explain its distance from the surveys'. Then
 * that distance counts as its error, and the two are averaged by their precision. */
static double corrected_share(const struct sums *sums, const struct stratum *stratum)
{
    double sampled = stratum->buffered / sums->buffered, found = stratum->found / sums->found;
    double middle = (sampled + found) / 2, squared = (sampled - found) * (sampled - found);
    double of_surveys = survey_variance(sums, stratum, found);
    double of_samples =
        middle * (1 - middle) * sums->buffered_squared / (sums->buffered * sums->buffered);
    bool is_biased = squared > 6 * (of_surveys + of_samples);
    if (MAX(sampled, found) < common_share || !(is_biased || of_surveys < of_samples))
        return -1;
    double error = of_samples + (is_biased ? squared : 0);
    return (found * error + sampled * of_surveys) / (error + of_surveys);
}

struct correction {
    double buffered; /* the bytes for each whole share */
    double others;   /* the factor for the buffered bytes of the kinds without a target */
    bool disagrees;
};

static struct correction set_targets(const struct sums *sums, const GList *strata)
{
    bool usable = sums->surveys >= LEAST_SURVEYS && sums->found > 0 && sums->buffered > 0;
    double targets = 0, others = 0;
    bool disagrees = false;
    for (const GList *item = strata; item; item = item->next) {
        struct stratum *stratum = item->data;
        stratum->target = usable ? corrected_share(sums, stratum) : -1;
        targets += MAX(stratum->target, 0);
        others += stratum->target < 0 ? stratum->buffered : 0;
        disagrees |= usable && fabs(stratum->buffered / sums->buffered -
                                    stratum->found / sums->found) > notable_difference;
    }
    /* What the targets leave goes to the other kinds, if there are enough to carry it. */
    double left = MIN(MAX(1 - targets, 0), others > 0 ? 2 * others / sums->buffered : 0);
    double buffered = targets + left > 0 ? sums->buffered / (targets + left) : 0;
    return (struct correction){buffered, others > 0 ? left * buffered / others : 1, disagrees};
}

static double corrected_value(const struct held *held, const struct correction *correction)
{
    const struct stratum *stratum = held->stratum;
    double value = (double)held->sample->value;
    if (stratum->target < 0)
        return value + held->buffered * (correction->others - 1);
    double total = stratum->value - stratum->buffered + stratum->target * correction->buffered;
    if (stratum->value > 0)
        return total * value / stratum->value;
    return held->sample == stratum->last ? total : 0;
}

bool alloc_batch_empty(struct alloc_batch *batch, double scale, struct alloc_sink sink)
{
    struct alloc_batch old = *batch;
    start(batch);
    g_autoptr(GList) strata = g_hash_table_get_keys(old.strata);
    struct correction correction = set_targets(&old.sums, strata);
    for (guint i = 0; i < old.held->len; i++) {
        const struct held *held = &g_array_index(old.held, struct held, i);
        int64_t bytes = (int64_t)(scale * corrected_value(held, &correction));
        if (bytes > 0)
            sink.take(held->sample, held->stratum->kind, bytes, sink.context);
    }
    for (const GList *item = strata; item; item = item->next) {
        const struct stratum *stratum = item->data;
        double bytes = stratum->target * correction.buffered;
        if (bytes >= 1 && !stratum->last) {
            sink.take(NULL, stratum->kind, (int64_t)(scale * bytes), sink.context);
        } else if (bytes > 2 * stratum->value) { /* its stack is seldom seen, so it is kept */
            struct sample glimpse = *stratum->last;
            glimpse.value = 0;
            alloc_batch_add(batch, &glimpse, stratum->kind, 1);
        }
    }
    clear(&old);
    return correction.disagrees;
}
