#include "sources/counters/rises.h"

struct word {
    taddr address; /* first, as the key */
    int64_t rise;
    nanos since; /* its first sweep; 0 before that */
    uint32_t last;
    uint8_t shift;
    bool seen;
};

struct rises {
    struct sweep *sweep;
    GHashTable *words; /* a set of struct word */
    nanos first, latest;
};

struct rises *rises_new(struct sweeper *sweeper, const struct target *target)
{
    struct rises *rises = g_new0(struct rises, 1);
    rises->sweep = sweep_new(sweeper, target);
    rises->words = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    return rises;
}

void rises_free(struct rises *rises)
{
    if (!rises)
        return;
    sweep_free(rises->sweep);
    g_hash_table_unref(rises->words);
    g_free(rises);
}

bool rises_follow(struct rises *rises, taddr address, unsigned shift)
{
    if (!address || g_hash_table_contains(rises->words, &address))
        return true;
    if (g_hash_table_size(rises->words) >= SWEEP_MAX_WORDS)
        return false;
    /* The sweep refuses a misaligned word, as from a torn read. Its count then never rises. */
    (void)sweep_add(rises->sweep, address, sizeof(uint32_t));
    struct word word = {.address = address, .shift = (uint8_t)shift};
    return g_hash_table_add(rises->words, g_memdup2(&word, sizeof word));
}

bool rises_follow_total(struct rises *rises, const struct total *total)
{
    for (size_t i = 0; i < TOTAL_WORDS; i++)
        if (!rises_follow(rises, total->words[i].address, total->words[i].shift))
            return false;
    return true;
}

/* A thread that is preempted between reading a count and writing it sets it back, but never by as
 * much as an eighth of its range. */
int64_t count_rise(uint32_t before, uint32_t after, unsigned shift)
{
    int64_t range = INT64_C(1) << (32 - shift);
    int64_t rise = ((int64_t)(after >> shift) - (before >> shift) + range) % range;
    return rise > range - range / 8 ? rise - range : rise;
}

bool rises_sweep(struct rises *rises, GError **error)
{
    nanos start = clock_now();
    const GArray *changes = sweep_run(rises->sweep, error);
    if (!changes)
        return false;
    rises->latest = start + (clock_now() - start) / 2;
    rises->first = rises->first ?: rises->latest;

    for (guint i = 0; i < changes->len; i++) {
        const struct word_change *change = &g_array_index(changes, struct word_change, i);
        struct word *word = g_hash_table_lookup(rises->words, &change->address);
        if (word->seen && change->readable)
            word->rise += count_rise(word->last, (uint32_t)change->value, word->shift);
        word->since = word->since ?: rises->latest;
        word->last = (uint32_t)change->value;
        word->seen = change->readable;
    }
    return true;
}

nanos rises_time(const struct rises *rises)
{
    return rises->latest - rises->first;
}

bool rises_measured(const struct rises *rises, const struct total *total)
{
    for (size_t i = 0; i < TOTAL_WORDS; i++) {
        const struct word *word = g_hash_table_lookup(rises->words, &total->words[i].address);
        if (total->words[i].address && !(word && word->seen && word->since < rises->latest))
            return false;
    }
    return true;
}

double rises_rate(const struct rises *rises, struct count count)
{
    if (!count.word || rises_time(rises) == 0)
        return 0;
    const struct word *word = g_hash_table_lookup(rises->words, &count.word);
    if (!word)
        return (double)count.value / to_seconds(rises_time(rises));
    return word->rise > 0 ? (double)word->rise / to_seconds(rises->latest - word->since) : 0;
}

double rises_total_rate(const struct rises *rises, const struct total *total)
{
    double rate = 0;
    for (size_t i = 0; i < TOTAL_WORDS; i++)
        rate += rises_rate(rises, (struct count){total->words[i].count, total->words[i].address});
    return rate;
}

double rises_derived_rate(const struct rises *rises, const GArray *terms)
{
    double rate = 0;
    for (guint i = 0; i < terms->len; i++) {
        const struct term *term = &g_array_index(terms, struct term, i);
        rate += rises_rate(rises, term->count) * (term->subtracted ? -1 : 1);
    }
    return MAX(rate, 0);
}
