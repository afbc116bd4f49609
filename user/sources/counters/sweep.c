// SPDX-License-Identifier: MIT
/* A sweep's list. Its words are kept in address order and grouped in spans, since the cost of
 * reading another process is by the call, not by the byte. Changes to it wait for the next run. */
#include "sources/counters/sweep.h"

#include <sweep.h>

#include "base/cleanup.h"

enum {
    MAX_ADDED = 1 << 15 /* a word that waits takes five times the memory */
};

struct placed_word {
    taddr address;
    struct swept_word word;
};

struct sweep {
    struct sweeper *sweeper;
    const struct target *target;
    int iterator;

    GArray *spans;     /* struct span */
    GArray *words;     /* struct swept_word; a removed one stays, with no users, until rebuilt */
    GHashTable *added; /* struct placed_word that are not in those yet, by address */
    size_t watched;
    bool stale;
    GArray *changes;
};

struct sweep *sweep_new(struct sweeper *sweeper, const struct target *target)
{
    struct sweep *sweep = g_new(struct sweep, 1);
    *sweep = (struct sweep){
        .sweeper = sweeper,
        .target = target,
        .iterator = -1,
        .spans = g_array_new(FALSE, FALSE, sizeof(struct span)),
        .words = g_array_new(FALSE, FALSE, sizeof(struct swept_word)),
        .added = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL),
        .changes = g_array_new(FALSE, FALSE, sizeof(struct word_change)),
    };
    return sweep;
}

void sweep_free(struct sweep *sweep)
{
    if (!sweep)
        return;
    close_if_open(&sweep->iterator);
    g_array_unref(sweep->spans);
    g_array_unref(sweep->words);
    g_hash_table_destroy(sweep->added);
    g_array_unref(sweep->changes);
    g_free(sweep);
}

static struct swept_word *word_of(GArray *words, const struct span *span, size_t index)
{
    return &g_array_index(words, struct swept_word, span->first + index);
}

static int compare_to_span(const void *key, const void *element)
{
    taddr address = *(const taddr *)key;
    const struct span *span = element;
    return address < span->address ? -1 : address - span->address >= span->size;
}

static struct swept_word *find(const struct sweep *sweep, taddr address)
{
    struct placed_word *added = g_hash_table_lookup(sweep->added, &address);
    if (added || sweep->spans->len == 0)
        return added ? &added->word : NULL;

    const struct span *span =
        bsearch(&address, sweep->spans->data, sweep->spans->len, sizeof *span, compare_to_span);
    for (size_t i = 0; span && i < span->count; i++)
        if (span->address + word_of(sweep->words, span, i)->offset == address)
            return word_of(sweep->words, span, i);
    return NULL;
}

void sweep_remove(struct sweep *sweep, taddr address)
{
    struct swept_word *word = find(sweep, address);
    if (!word || word->users == 0 || --word->users > 0)
        return;
    g_hash_table_remove(sweep->added, &address);
    sweep->watched--;
    sweep->stale = true;
}

/* Words come in address order. Spans never overlap, so that they can be searched: the upper half
 * of a long word, if it is watched too, joins that word's span, for which one place is kept. */
static void append(struct sweep *sweep, taddr address, struct swept_word word)
{
    GArray *spans = sweep->spans;
    struct span *span = spans->len ? &g_array_index(spans, struct span, spans->len - 1) : NULL;
    if (!span || span->address / SWEEP_PAGE != address / SWEEP_PAGE ||
        (span->count >= SPAN_WORDS - 1 && address - span->address >= span->size)) {
        g_array_append_vals(spans, &(struct span){address, .first = sweep->words->len}, 1);
        span = &g_array_index(spans, struct span, spans->len - 1);
    }
    word.offset = (uint16_t)(address - span->address);
    span->size = MAX(span->size, word.offset + word.size);
    span->count++;
    g_array_append_val(sweep->words, word);
}

static int by_address(gconstpointer a, gconstpointer b)
{
    taddr left = ((const struct placed_word *)a)->address;
    taddr right = ((const struct placed_word *)b)->address;
    return (left > right) - (left < right);
}

/* Appends the added words up to `limit`, and returns the rest. */
static GList *append_added(struct sweep *sweep, GList *added, taddr limit)
{
    for (; added; added = added->next) {
        const struct placed_word *placed = added->data;
        if (placed->address > limit)
            break;
        append(sweep, placed->address, placed->word);
    }
    return added;
}

static void rebuild(struct sweep *sweep)
{
    g_autoptr(GArray) spans = sweep->spans;
    g_autoptr(GArray) words = sweep->words;
    g_autoptr(GList) sorted = g_list_sort(g_hash_table_get_keys(sweep->added), by_address);
    sweep->spans = g_array_sized_new(FALSE, FALSE, sizeof(struct span), spans->len);
    sweep->words = g_array_sized_new(FALSE, FALSE, sizeof(struct swept_word), sweep->watched);

    GList *added = sorted;
    for (guint s = 0; s < spans->len; s++) {
        const struct span *span = &g_array_index(spans, struct span, s);
        for (size_t i = 0; i < span->count; i++) {
            const struct swept_word *word = word_of(words, span, i);
            added = append_added(sweep, added, span->address + word->offset);
            if (word->users > 0)
                append(sweep, span->address + word->offset, *word);
        }
    }
    append_added(sweep, added, UINT64_MAX);
    g_hash_table_remove_all(sweep->added);
    sweep->stale = false;
}

bool sweep_add(struct sweep *sweep, taddr address, size_t size)
{
    if ((size != sizeof(uint32_t) && size != sizeof(uint64_t)) || address % size)
        return false;

    struct swept_word *word = find(sweep, address);
    if (word && word->users > 0) {
        if (word->size != size)
            return false;
        word->users++;
        word->state = WORD_NEW;
        return true;
    }
    if (sweep->watched == SWEEP_MAX_WORDS)
        return false;

    struct placed_word *added = g_new(struct placed_word, 1);
    *added = (struct placed_word){address, {.size = (uint8_t)size, .users = 1}};
    g_hash_table_add(sweep->added, added);
    sweep->watched++;
    sweep->stale = true;
    if (g_hash_table_size(sweep->added) >= MAX_ADDED)
        rebuild(sweep);
    return true;
}

static void note_change(const struct changed_word *changed, void *context)
{
    struct sweep *sweep = context;
    const struct span *span = &g_array_index(sweep->spans, struct span, changed->span);
    struct swept_word *word = word_of(sweep->words, span, changed->word);
    word->value = changed->value;
    word->state = (uint8_t)changed->state;

    /* A span that filled the ring is read again, and a word of it may have changed again. */
    struct word_change change = {span->address + word->offset, word->value,
                                 word->state == WORD_READ};
    struct word_change *changes = (struct word_change *)(void *)sweep->changes->data;
    guint at = sweep->changes->len;
    while (at > 0 && changes[at - 1].address >= change.address)
        at--;
    if (at < sweep->changes->len && changes[at].address == change.address)
        changes[at] = change;
    else
        g_array_insert_val(sweep->changes, at, change);
}

const GArray *sweep_run(struct sweep *sweep, GError **error)
{
    if (sweep->stale)
        rebuild(sweep);
    g_array_set_size(sweep->changes, 0);

    struct sweep_job job = {
        .target = sweep->target,
        .spans = (const void *)sweep->spans->data,
        .span_count = sweep->spans->len,
        .words = (const void *)sweep->words->data,
        .iterator = &sweep->iterator,
        .changed = note_change,
        .context = sweep,
    };
    sweeper_read(sweep->sweeper, &job);
    /* Only if it still lives was the pid still its own. */
    return target_check_alive(sweep->target, error) ? sweep->changes : NULL;
}
