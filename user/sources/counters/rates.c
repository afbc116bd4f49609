// SPDX-License-Identifier: MIT
#include "sources/counters/rates.h"

enum {
    BLOCK_WORDS = 256
};

struct word {
    taddr address; /* first, as the key */
    int64_t rise;
    nanos since; /* its first sweep; 0 before that */
    uint32_t last;
    uint8_t shift;
    bool seen;
};

struct rates {
    struct sweep *sweep;
    GHashTable *words; /* a set of struct word */
    GPtrArray *blocks; /* that hold them, since one allocation each would take half as much again */
    nanos first, latest;
};

struct rates *rates_new(struct sweeper *sweeper, const struct target *target)
{
    struct rates *rates = g_new0(struct rates, 1);
    rates->sweep = sweep_new(sweeper, target);
    rates->words = g_hash_table_new(g_int64_hash, g_int64_equal);
    rates->blocks = g_ptr_array_new_with_free_func(g_free);
    return rates;
}

void rates_free(struct rates *rates)
{
    if (!rates)
        return;
    sweep_free(rates->sweep);
    g_hash_table_unref(rates->words);
    g_ptr_array_unref(rates->blocks);
    g_free(rates);
}

bool rates_follow(struct rates *rates, taddr address, unsigned shift)
{
    if (!address || g_hash_table_contains(rates->words, &address))
        return true;
    if (g_hash_table_size(rates->words) >= SWEEP_MAX_WORDS)
        return false;
    /* The sweep refuses a misaligned word, as from a torn read. Its count then never rates. */
    (void)sweep_add(rates->sweep, address, sizeof(uint32_t));
    guint count = g_hash_table_size(rates->words);
    if (count % BLOCK_WORDS == 0)
        g_ptr_array_add(rates->blocks, g_new(struct word, BLOCK_WORDS));
    struct word *word =
        (struct word *)rates->blocks->pdata[count / BLOCK_WORDS] + count % BLOCK_WORDS;
    *word = (struct word){.address = address, .shift = (uint8_t)shift};
    return g_hash_table_add(rates->words, word);
}

bool rates_follow_total(struct rates *rates, const struct total *total)
{
    for (size_t i = 0; i < TOTAL_WORDS; i++)
        if (!rates_follow(rates, total->words[i].address, total->words[i].shift))
            return false;
    return true;
}

/* A thread that is preempted between reading a count and writing it sets it back, but never by as
 * much as an eighth of its range. */
int64_t count_delta(uint32_t before, uint32_t after, unsigned shift)
{
    int64_t range = INT64_C(1) << (32 - shift);
    int64_t rise = ((int64_t)(after >> shift) - (before >> shift) + range) % range;
    return rise > range - range / 8 ? rise - range : rise;
}

bool rates_sweep(struct rates *rates, GError **error)
{
    nanos start = clock_now();
    const GArray *changes = sweep_run(rates->sweep, error);
    if (!changes)
        return false;
    rates->latest = start + (clock_now() - start) / 2;
    rates->first = rates->first ?: rates->latest;

    for (guint i = 0; i < changes->len; i++) {
        const struct word_change *change = &g_array_index(changes, struct word_change, i);
        struct word *word = g_hash_table_lookup(rates->words, &change->address);
        if (word->seen && change->readable)
            word->rise += count_delta(word->last, (uint32_t)change->value, word->shift);
        word->since = word->since ?: rates->latest;
        word->last = (uint32_t)change->value;
        word->seen = change->readable;
    }
    return true;
}

nanos rates_time(const struct rates *rates)
{
    return rates->latest - rates->first;
}

bool rates_measured(const struct rates *rates, const struct total *total)
{
    for (size_t i = 0; i < TOTAL_WORDS; i++) {
        const struct word *word = g_hash_table_lookup(rates->words, &total->words[i].address);
        if (total->words[i].address && !(word && word->seen && word->since < rates->latest))
            return false;
    }
    return true;
}

double rates_of_count(const struct rates *rates, struct count count)
{
    if (!count.word || rates_time(rates) == 0)
        return 0;
    const struct word *word = g_hash_table_lookup(rates->words, &count.word);
    if (!word)
        return (double)count.value / to_seconds(rates_time(rates));
    return word->rise > 0 ? (double)word->rise / to_seconds(rates->latest - word->since) : 0;
}

double rates_of_total(const struct rates *rates, const struct total *total)
{
    double rate = 0;
    for (size_t i = 0; i < TOTAL_WORDS; i++)
        rate +=
            rates_of_count(rates, (struct count){total->words[i].count, total->words[i].address});
    return rate;
}

double rates_of_terms(const struct rates *rates, const GArray *terms)
{
    double rate = 0;
    for (guint i = 0; i < terms->len; i++) {
        const struct term *term = &g_array_index(terms, struct term, i);
        rate += rates_of_count(rates, term->count) * (term->subtracted ? -1 : 1);
    }
    return MAX(rate, 0);
}
