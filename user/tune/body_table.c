// SPDX-License-Identifier: MIT
#include "tune/body_table.h"

enum {
    WARM_SAMPLES = 2
};

/* How long a rise or a sample counts as recent. */
static const nanos lately = 5 * SECOND;

struct body_table {
    const struct runtime *runtime;
    struct sweep *sweep;
    GHashTable *bodies;
    GHashTable *by_word; /* the address of either word -> the first body that has it */
    uint32_t scans;
    nanos cpu_time, swept_at;
};

struct body_table *body_table_new(const struct runtime *runtime, struct sweeper *sweeper)
{
    struct body_table *table = g_new(struct body_table, 1);
    *table = (struct body_table){
        .runtime = runtime,
        .sweep = sweep_new(sweeper, runtime->target),
        .bodies = g_hash_table_new_full(body_hash, body_equal, g_free, NULL),
        .by_word = g_hash_table_new(NULL, NULL),
        .cpu_time = target_cpu_time(runtime->target),
    };
    return table;
}

void body_table_free(struct body_table *table)
{
    if (!table)
        return;
    sweep_free(table->sweep);
    g_hash_table_unref(table->by_word);
    g_hash_table_unref(table->bodies);
    g_free(table);
}

GHashTable *body_table_all(const struct body_table *table)
{
    return table->bodies;
}

nanos body_table_cpu_time(const struct body_table *table)
{
    return table->cpu_time;
}

static struct tracked_body *first_with(const struct body_table *table, taddr word)
{
    return g_hash_table_lookup(table->by_word, GSIZE_TO_POINTER(word));
}

static void set_first(struct body_table *table, const struct counter_words *words,
                      struct tracked_body *first)
{
    const taddr addresses[] = {words->invocations, words->loops};
    for (size_t i = 0; i < G_N_ELEMENTS(addresses); i++) {
        if (first)
            g_hash_table_insert(table->by_word, GSIZE_TO_POINTER(addresses[i]), first);
        else
            g_hash_table_remove(table->by_word, GSIZE_TO_POINTER(addresses[i]));
    }
}

/* A method's bodies share its words. */
static void sweep_words(struct body_table *table, struct tracked_body *tracked)
{
    struct tracked_body *first = first_with(table, tracked->words.invocations);
    if (first != first_with(table, tracked->words.loops) ||
        (first && first->words.invocations != tracked->words.invocations)) {
        tracked->words = (struct counter_words){0}; /* they overlap those of a body that is freed */
        return;
    }
    if (first) {
        tracked->calls = first->calls;
        tracked->loops = first->loops;
        tracked->counts_known = first->counts_known;
    } else {
        sweep_add(table->sweep, tracked->words.invocations, sizeof(uint32_t));
        sweep_add(table->sweep, tracked->words.loops, sizeof(uint32_t));
    }
    tracked->sibling = first;
    set_first(table, &tracked->words, tracked);
}

static void forget_words(struct body_table *table, struct tracked_body *tracked)
{
    struct tracked_body *first = first_with(table, tracked->words.invocations);
    struct tracked_body **link = &first;
    while (*link != tracked)
        link = &(*link)->sibling;
    *link = tracked->sibling;
    set_first(table, &tracked->words, first);
    if (!first) {
        sweep_remove(table->sweep, tracked->words.invocations);
        sweep_remove(table->sweep, tracked->words.loops);
    }
}

static struct tracked_body *add(struct body_table *table, struct memory *memory,
                                const struct body *body)
{
    struct tracked_body *tracked = g_hash_table_lookup(table->bodies, body);
    if (!tracked) {
        tracked = g_new(struct tracked_body, 1);
        *tracked = (struct tracked_body){.body = *body, .born = table->cpu_time};
        g_hash_table_add(table->bodies, tracked);
    }
    tracked->scan = table->scans;
    struct counter_words words;
    if (!tracked->words.invocations && runtime_counters(table->runtime, memory, body, &words)) {
        tracked->words = words;
        sweep_words(table, tracked);
    }
    return tracked;
}

struct tracked_body *body_table_add(struct body_table *table, const struct body *body)
{
    return add(table, runtime_memory(table->runtime), body);
}

void body_table_remove(struct body_table *table, struct tracked_body *tracked)
{
    if (tracked->words.invocations)
        forget_words(table, tracked);
    g_hash_table_remove(table->bodies, tracked);
}

/* A walk can miss a body while the VM allocates, so look at each missing one by itself. */
static void mark_missing(struct body_table *table)
{
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, table->bodies);
    for (struct tracked_body *tracked; g_hash_table_iter_next(&iterator, (void **)&tracked, NULL);)
        if (tracked->scan != table->scans)
            tracked->gone = runtime_body_state(table->runtime, runtime_memory(table->runtime),
                                               &tracked->body) == BODY_GONE;
}

void body_table_scan(struct body_table *table)
{
    g_autoptr(MemoryCache) cache = memory_cache_new(runtime_memory(table->runtime), 64);
    g_autoptr(GArray) bodies = runtime_bodies(table->runtime, cache);
    table->scans++;
    table->cpu_time = MAX(table->cpu_time, target_cpu_time(table->runtime->target));
    for (guint i = 0; i < bodies->len; i++) {
        const struct body *body = &g_array_index(bodies, struct body, i);
        if (body->counted && (body->entrant || g_hash_table_contains(table->bodies, body)))
            add(table, cache, body)->body.entrant = body->entrant;
    }
    mark_missing(table);
}

static void note_change(struct tracked_body *tracked, const struct word_change *change, nanos now)
{
    uint32_t count = (uint32_t)change->value >> tracked->words.shift;
    bool is_loops = change->address == tracked->words.loops;
    uint32_t *word = is_loops ? &tracked->loops : &tracked->calls;
    if (tracked->counts_known && count > *word)
        tracked->rose_at = now;
    *word = count;
    /* Changes come in address order, and both words come the first time. */
    tracked->counts_known |=
        change->address == MAX(tracked->words.invocations, tracked->words.loops);
}

bool body_table_sweep(struct body_table *table, nanos now, GError **error)
{
    const GArray *changes = sweep_run(table->sweep, error);
    if (!changes)
        return false;
    for (guint i = 0; i < changes->len; i++) {
        const struct word_change *change = &g_array_index(changes, struct word_change, i);
        for (struct tracked_body *tracked = first_with(table, change->address); tracked;
             tracked = tracked->sibling)
            note_change(tracked, change, now);
    }
    table->swept_at = now;
    table->cpu_time = MAX(table->cpu_time, target_cpu_time(table->runtime->target));
    return true;
}

void body_table_note_sample(struct body_table *table, const struct body *body, nanos time)
{
    struct tracked_body *tracked = g_hash_table_lookup(table->bodies, body);
    if (!tracked && body->entrant)
        tracked = body_table_add(table, body);
    if (!tracked)
        return;
    if (time - tracked->sampled_at > lately)
        tracked->samples = 0;
    tracked->samples = MIN(tracked->samples + 1, UINT8_MAX);
    tracked->sampled_at = time;
}

struct body_facts body_table_facts(const struct body_table *table,
                                   const struct tracked_body *tracked, nanos now)
{
    return (struct body_facts){
        .gone = tracked->gone,
        .replaced = !tracked->body.entrant,
        .off = tracked->off,
        .half_off = tracked->half_off,
        .off_for_room = tracked->off_for_room,
        .count = (uint64_t)tracked->calls + tracked->loops,
        .rising = tracked->rose_at && table->swept_at - tracked->rose_at < lately,
        .sampled = tracked->samples >= WARM_SAMPLES && now - tracked->sampled_at < lately,
        .age = table->cpu_time - tracked->born,
        .promotable = tracked->words.promotable,
        .requested = tracked->requested,
        .since_switch = now - tracked->switched_at,
        .times_off = tracked->times_off,
    };
}
