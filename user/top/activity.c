#include "top/activity.h"

#include <math.h>

#include "observe/optimiser.h"
#include "patch/patched.h"
#include "sources/counters/rates.h"

enum {
    CACHE_PAGES = 64,
    MAX_ROWS = 1 << 16,
    MAX_FOLLOWED = 1000, /* methods whose rates are measured at one time */
    CARRIED_OVER = 50,
};

struct entry {
    taddr method;
    char *name, *signature, *caller;
    nanos by_tier[TIER_COUNT]; /* all under tier 0 if it is no Java method */
    nanos inlined, vague;
    struct body bodies[TIER_COUNT]; /* the latest that it was seen in */
};

struct activity {
    const struct runtime *runtime;
    struct sweeper *sweeper;
    struct health_reader *health;
    struct patched *patched;
    struct optimiser_watch optimiser;

    /* Of this period: */
    nanos start, start_cpu_time;
    int64_t start_compilations;
    uint64_t samples, lost;
    nanos by_category[CATEGORY_COUNT];
    GHashTable *entries;  /* a set of struct entry */
    struct rates *rates;  /* NULL while no method is followed */
    GHashTable *followed; /* a set of taddr */
};

static guint entry_hash(const void *key)
{
    const struct entry *entry = key;
    return entry->method ? g_int64_hash(&entry->method)
                         : g_str_hash(entry->name) + g_str_hash(entry->caller ?: "");
}

static gboolean entry_equal(const void *a, const void *b)
{
    const struct entry *left = a, *right = b;
    return left->method == right->method && g_str_equal(left->name, right->name) &&
           g_strcmp0(left->caller, right->caller) == 0;
}

static void entry_free(void *key)
{
    struct entry *entry = key;
    g_free(entry->name);
    g_free(entry->signature);
    g_free(entry->caller);
    g_free(entry);
}

static void start_period(struct activity *activity, const struct health *health)
{
    activity->start = clock_now();
    activity->start_cpu_time = target_cpu_time(activity->runtime->target);
    activity->start_compilations = health->totals.compilations;
    activity->samples = activity->lost = 0;
    memset(activity->by_category, 0, sizeof activity->by_category);
    g_hash_table_remove_all(activity->entries);
    g_hash_table_remove_all(activity->followed);
    g_clear_pointer(&activity->rates, rates_free);
}

struct activity *activity_new(const struct runtime *runtime, struct sweeper *sweeper)
{
    struct activity *activity = g_new0(struct activity, 1);
    activity->runtime = runtime;
    activity->sweeper = sweeper;
    activity->health = health_open(runtime);
    activity->patched = patched_new(runtime);
    activity->entries = g_hash_table_new_full(entry_hash, entry_equal, entry_free, NULL);
    activity->followed = g_hash_table_new(NULL, NULL);

    struct health health;
    health_read(activity->health, &health);
    optimiser_judge(&activity->optimiser, &health);
    start_period(activity, &health);
    return activity;
}

void activity_free(struct activity *activity)
{
    if (!activity)
        return;
    health_close(activity->health);
    patched_free(activity->patched);
    rates_free(activity->rates);
    g_hash_table_unref(activity->entries);
    g_hash_table_unref(activity->followed);
    g_free(activity);
}

/* Copies the strings of `key`. */
static struct entry *entry_for(struct activity *activity, struct entry key)
{
    struct entry *entry = g_hash_table_lookup(activity->entries, &key);
    if (!entry && g_hash_table_size(activity->entries) >= MAX_ROWS) {
        key = (struct entry){.name = "[further methods]"};
        entry = g_hash_table_lookup(activity->entries, &key);
    }
    if (!entry) {
        key.name = g_strdup(key.name);
        key.signature = g_strdup(key.signature);
        key.caller = g_strdup(key.caller);
        entry = g_memdup2(&key, sizeof key);
        g_hash_table_add(activity->entries, entry);
    }
    return entry;
}

/* "[GC]", "[libzip.so]", "[stub: jbyte_arraycopy]". */
static char *other_name(const struct sample *sample)
{
    bool has_detail = sample->category < CATEGORY_GC || sample->category == CATEGORY_NATIVE;
    if (!has_detail || sample->depth == 0)
        return g_strdup_printf("[%s]", category_title(sample->category));
    const struct frame *leaf = sample->frames[0];
    if (leaf->kind == FRAME_NATIVE && leaf->file && leaf->name[0] != '[')
        return g_strdup_printf(leaf->file[0] == '[' ? "%s" : "[%s]", leaf->file);
    return leaf->name[0] == '[' ? g_strdup(leaf->name)
                                : g_strdup_printf("[%s: %s]", frame_kind_name(leaf), leaf->name);
}

void activity_add_sample(struct activity *activity, const struct observation *observation)
{
    const struct sample *sample = &observation->sample;
    const struct frame *frame = observation->java_frame;
    activity->samples++;
    activity->by_category[sample->category] += sample->value;

    bool in_method = observation->in_java || observation->in_dispatch_stub;
    if (!in_method || !observation->method || sample->category == CATEGORY_KERNEL) {
        g_autofree char *name = other_name(sample);
        struct entry key = {.name = name, .caller = frame ? (char *)frame->name : NULL};
        entry_for(activity, key)->by_tier[0] += sample->value;
        return;
    }
    struct entry *entry =
        entry_for(activity, (struct entry){.method = observation->method,
                                           .name = (char *)frame->name,
                                           .signature = (char *)frame->signature});
    entry->by_tier[frame->tier] += sample->value;
    entry->bodies[frame->tier] = observation->body;
    entry->inlined += frame->inlined ? sample->value : 0;
    entry->vague += sample->frames[0]->kind == FRAME_MARK ? sample->value : 0;
}

void activity_add_loss(struct activity *activity, const struct loss *loss)
{
    activity->lost += loss->count;
}

static void add_total(struct activity *activity, GArray *totals, taddr method)
{
    struct method_totals one = {.method = method};
    if (method && g_hash_table_size(activity->followed) < MAX_FOLLOWED &&
        g_hash_table_add(activity->followed, GSIZE_TO_POINTER(method)))
        g_array_append_val(totals, one);
}

static void read_totals(const struct activity *activity, GArray *totals)
{
    const struct runtime *runtime = activity->runtime;
    g_autoptr(MemoryCache) memory = memory_cache_new(runtime_memory(runtime), CACHE_PAGES);
    runtime_totals(runtime, memory, (struct method_totals *)totals->data, totals->len);
}

static void follow_totals(struct activity *activity, GArray *totals)
{
    read_totals(activity, totals);
    activity->rates = activity->rates ?: rates_new(activity->sweeper, activity->runtime->target);
    for (guint i = 0; i < totals->len; i++) {
        const struct method_totals *one = &g_array_index(totals, struct method_totals, i);
        rates_follow_total(activity->rates, &one->invocations);
        rates_follow_total(activity->rates, &one->loops);
    }
    rates_sweep(activity->rates, NULL);
}

static bool is_counted(const struct entry *entry, unsigned tier)
{
    const struct body *body = &entry->bodies[tier]; /* it has no address in the interpreter */
    return entry->method && entry->by_tier[tier] && (body->counted || !body->address);
}

void activity_follow(struct activity *activity)
{
    g_autoptr(GArray) totals = g_array_new(FALSE, FALSE, sizeof(struct method_totals));
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, activity->entries);
    for (void *key; g_hash_table_iter_next(&iterator, &key, NULL);)
        for (unsigned tier = 0; tier < TIER_COUNT; tier++)
            if (is_counted(key, tier))
                add_total(activity, totals, ((const struct entry *)key)->method);
    follow_totals(activity, totals);
}

static struct top_row make_row(const struct activity *activity, const struct entry *entry)
{
    struct top_row row = {
        .method = entry->method,
        .name = g_strdup(entry->name),
        .signature = g_strdup(entry->signature),
        .caller = g_strdup(entry->caller),
        .vague_time = entry->vague,
        .call_rate = NAN,
        .loop_rate = NAN,
    };
    for (unsigned tier = 0; tier < TIER_COUNT; tier++) {
        row.cpu_time += entry->by_tier[tier];
        if (entry->by_tier[tier] > entry->by_tier[row.tier])
            row.tier = (uint8_t)tier;
    }
    row.inlined = entry->inlined > row.cpu_time / 2;
    if (is_counted(entry, row.tier))
        row.counters = patched_body(activity->patched, &entry->bodies[row.tier]) ? COUNTERS_PATCHED
                                                                                 : COUNTERS_ON;
    return row;
}

static int costliest_first(const void *a, const void *b)
{
    const struct top_row *left = a, *right = b;
    if (left->cpu_time != right->cpu_time)
        return left->cpu_time > right->cpu_time ? -1 : 1;
    return strcmp(left->name, right->name) ?: g_strcmp0(left->caller, right->caller);
}

static void add_rows(const struct activity *activity, GArray *rows)
{
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, activity->entries);
    for (void *entry; g_hash_table_iter_next(&iterator, &entry, NULL);) {
        struct top_row row = make_row(activity, entry);
        g_array_append_val(rows, row);
    }
    g_array_sort(rows, costliest_first);
}

static void add_rates(const struct activity *activity, GArray *rows)
{
    if (!activity->rates || activity->runtime->lacks[PART_COUNTS] ||
        !rates_sweep(activity->rates, NULL))
        return;
    g_autoptr(GArray) totals = g_array_new(FALSE, FALSE, sizeof(struct method_totals));
    g_autoptr(GPtrArray) counted = g_ptr_array_new();
    for (guint i = 0; i < rows->len; i++) {
        struct top_row *row = &g_array_index(rows, struct top_row, i);
        struct method_totals one = {.method = row->method};
        if (row->counters == COUNTERS_ON &&
            g_hash_table_contains(activity->followed, GSIZE_TO_POINTER(row->method))) {
            g_array_append_val(totals, one);
            g_ptr_array_add(counted, row);
        }
    }
    read_totals(activity, totals);

    for (guint i = 0; i < totals->len; i++) {
        const struct method_totals *one = &g_array_index(totals, struct method_totals, i);
        struct top_row *row = counted->pdata[i];
        if (!one->invocations.words[0].address) { /* as under -Xint */
            row->counters = COUNTERS_NONE;
        } else if (rates_measured(activity->rates, &one->invocations)) {
            row->call_rate = rates_of_total(activity->rates, &one->invocations);
            row->loop_rate = rates_of_total(activity->rates, &one->loops);
        }
    }
}

/* They are likely to be sampled again, and so get rates for the whole of the next period. */
static void follow_costliest(struct activity *activity, const GArray *rows)
{
    g_autoptr(GArray) totals = g_array_new(FALSE, FALSE, sizeof(struct method_totals));
    for (guint i = 0; i < MIN(rows->len, CARRIED_OVER); i++) {
        const struct top_row *row = &g_array_index(rows, struct top_row, i);
        if (row->counters == COUNTERS_ON)
            add_total(activity, totals, row->method);
    }
    follow_totals(activity, totals);
}

static int queue_of(const struct compiler *compiler)
{
    return compiler->thread_count ? compiler->queue : NO_COMPILER;
}

static void add_health(struct activity *activity, const struct health *health, struct top_jvm *jvm)
{
    jvm->baseline_queue = queue_of(&health->baseline);
    jvm->optimiser_queue = queue_of(&health->optimiser);
    jvm->code = health->code;
    int64_t compiled = health->totals.compilations - activity->start_compilations;
    bool known = activity->start_compilations != HEALTH_UNKNOWN && compiled >= 0;
    jvm->compile_rate = known ? (double)compiled / to_seconds(jvm->duration) : NAN;

    const struct optimiser_verdict *verdict = optimiser_judge(&activity->optimiser, health);
    if (verdict->state != OPTIMISER_HAS_ROOM)
        g_strlcpy(jvm->trouble, verdict->reason, sizeof jvm->trouble);
}

void activity_report(struct activity *activity, struct top_jvm *jvm)
{
    const struct runtime *runtime = activity->runtime;
    jvm->vm = runtime->vm;
    jvm->version = g_strdup(runtime->version);
    jvm->main = g_strdup(runtime->main);
    jvm->duration = clock_now() - activity->start;
    jvm->samples = activity->samples;
    jvm->lost = activity->lost;
    for (size_t i = 0; i < CATEGORY_COUNT; i++)
        jvm->sampled += jvm->by_category[i] = activity->by_category[i];
    nanos cpu_time = target_cpu_time(runtime->target);

    struct health health;
    jvm->exited = !health_read(activity->health, &health);
    if (jvm->exited)
        health = activity->optimiser.last;
    cpu_time = jvm->exited ? jvm->sampled : cpu_time - activity->start_cpu_time;
    jvm->cores = (double)cpu_time / (double)jvm->duration;
    add_health(activity, &health, jvm);
    patched_refresh(activity->patched);
    add_rows(activity, jvm->rows);
    add_rates(activity, jvm->rows);
    bool following = activity->rates;

    start_period(activity, &health);
    if (following)
        follow_costliest(activity, jvm->rows);
}
