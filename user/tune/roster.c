#include "tune/roster.h"

enum {
    WARM_SAMPLES = 2
};

/* How long a rise or a sample counts as recent. */
static const nanos lately = 5 * SECOND;

struct roster {
    const struct runtime *runtime;
    struct sweep *sweep;
    GHashTable *members;
    GHashTable *by_word; /* the address of either word -> the first member that has it */
    uint32_t scans;
    nanos cpu_time, swept_at;
};

struct roster *roster_new(const struct runtime *runtime, struct sweeper *sweeper)
{
    struct roster *roster = g_new(struct roster, 1);
    *roster = (struct roster){
        .runtime = runtime,
        .sweep = sweep_new(sweeper, runtime->target),
        .members = g_hash_table_new_full(body_hash, body_equal, g_free, NULL),
        .by_word = g_hash_table_new(NULL, NULL),
        .cpu_time = target_cpu_time(runtime->target),
    };
    return roster;
}

void roster_free(struct roster *roster)
{
    if (!roster)
        return;
    sweep_free(roster->sweep);
    g_hash_table_unref(roster->by_word);
    g_hash_table_unref(roster->members);
    g_free(roster);
}

GHashTable *roster_members(const struct roster *roster)
{
    return roster->members;
}

nanos roster_cpu_time(const struct roster *roster)
{
    return roster->cpu_time;
}

static struct member *first_with(const struct roster *roster, taddr word)
{
    return g_hash_table_lookup(roster->by_word, GSIZE_TO_POINTER(word));
}

static void set_first(struct roster *roster, const struct counter_words *words,
                      struct member *first)
{
    const taddr addresses[] = {words->invocations, words->loops};
    for (size_t i = 0; i < G_N_ELEMENTS(addresses); i++) {
        if (first)
            g_hash_table_insert(roster->by_word, GSIZE_TO_POINTER(addresses[i]), first);
        else
            g_hash_table_remove(roster->by_word, GSIZE_TO_POINTER(addresses[i]));
    }
}

/* A method's bodies share its words. */
static void watch_words(struct roster *roster, struct member *member)
{
    struct member *first = first_with(roster, member->words.invocations);
    if (first != first_with(roster, member->words.loops) ||
        (first && first->words.invocations != member->words.invocations)) {
        member->words = (struct counter_words){0}; /* they overlap those of a body that is freed */
        return;
    }
    if (first) {
        member->calls = first->calls;
        member->loops = first->loops;
        member->counts_known = first->counts_known;
    } else {
        sweep_add(roster->sweep, member->words.invocations, sizeof(uint32_t));
        sweep_add(roster->sweep, member->words.loops, sizeof(uint32_t));
    }
    member->sibling = first;
    set_first(roster, &member->words, member);
}

static void unwatch_words(struct roster *roster, struct member *member)
{
    struct member *first = first_with(roster, member->words.invocations);
    struct member **link = &first;
    while (*link != member)
        link = &(*link)->sibling;
    *link = member->sibling;
    set_first(roster, &member->words, first);
    if (!first) {
        sweep_remove(roster->sweep, member->words.invocations);
        sweep_remove(roster->sweep, member->words.loops);
    }
}

static struct member *add(struct roster *roster, struct memory *memory, const struct body *body)
{
    struct member *member = g_hash_table_lookup(roster->members, body);
    if (!member) {
        member = g_new(struct member, 1);
        *member = (struct member){.body = *body, .born = roster->cpu_time};
        g_hash_table_add(roster->members, member);
    }
    member->scan = roster->scans;
    struct counter_words words;
    if (!member->words.invocations && runtime_counters(roster->runtime, memory, body, &words)) {
        member->words = words;
        watch_words(roster, member);
    }
    return member;
}

struct member *roster_add(struct roster *roster, const struct body *body)
{
    return add(roster, runtime_memory(roster->runtime), body);
}

void roster_remove(struct roster *roster, struct member *member)
{
    if (member->words.invocations)
        unwatch_words(roster, member);
    g_hash_table_remove(roster->members, member);
}

/* A walk can miss a body while the VM allocates, so look at each missing one by itself. */
static void mark_missing(struct roster *roster)
{
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, roster->members);
    for (struct member *member; g_hash_table_iter_next(&iterator, (void **)&member, NULL);)
        if (member->scan != roster->scans)
            member->gone = runtime_body_state(roster->runtime, runtime_memory(roster->runtime),
                                              &member->body) == BODY_GONE;
}

void roster_scan(struct roster *roster)
{
    g_autoptr(MemoryCache) cache = memory_cache_new(runtime_memory(roster->runtime), 64);
    g_autoptr(GArray) bodies = runtime_bodies(roster->runtime, cache);
    roster->scans++;
    roster->cpu_time = MAX(roster->cpu_time, target_cpu_time(roster->runtime->target));
    for (guint i = 0; i < bodies->len; i++) {
        const struct body *body = &g_array_index(bodies, struct body, i);
        if (body->counted && (body->entrant || g_hash_table_contains(roster->members, body)))
            add(roster, cache, body)->body.entrant = body->entrant;
    }
    mark_missing(roster);
}

static void note_change(struct member *member, const struct word_change *change, nanos now)
{
    uint32_t count = (uint32_t)change->value >> member->words.shift;
    bool is_loops = change->address == member->words.loops;
    uint32_t *word = is_loops ? &member->loops : &member->calls;
    if (member->counts_known && count > *word)
        member->rose_at = now;
    *word = count;
    /* Changes come in address order, and both words come the first time. */
    member->counts_known |= change->address == MAX(member->words.invocations, member->words.loops);
}

bool roster_sweep(struct roster *roster, nanos now, GError **error)
{
    const GArray *changes = sweep_run(roster->sweep, error);
    if (!changes)
        return false;
    for (guint i = 0; i < changes->len; i++) {
        const struct word_change *change = &g_array_index(changes, struct word_change, i);
        for (struct member *member = first_with(roster, change->address); member;
             member = member->sibling)
            note_change(member, change, now);
    }
    roster->swept_at = now;
    roster->cpu_time = MAX(roster->cpu_time, target_cpu_time(roster->runtime->target));
    return true;
}

void roster_note_sample(struct roster *roster, const struct body *body, nanos time)
{
    struct member *member = g_hash_table_lookup(roster->members, body);
    if (!member && body->entrant)
        member = roster_add(roster, body);
    if (!member)
        return;
    if (time - member->sampled_at > lately)
        member->samples = 0;
    member->samples = MIN(member->samples + 1, UINT8_MAX);
    member->sampled_at = time;
}

struct body_facts roster_facts(const struct roster *roster, const struct member *member, nanos now)
{
    return (struct body_facts){
        .gone = member->gone,
        .replaced = !member->body.entrant,
        .off = member->off,
        .half_off = member->half_off,
        .off_for_room = member->off_for_room,
        .count = (uint64_t)member->calls + member->loops,
        .rising = member->rose_at && roster->swept_at - member->rose_at < lately,
        .sampled = member->samples >= WARM_SAMPLES && now - member->sampled_at < lately,
        .age = roster->cpu_time - member->born,
        .promotable = member->words.promotable,
        .requested = member->requested,
        .since_switch = now - member->switched_at,
        .times_off = member->times_off,
    };
}
