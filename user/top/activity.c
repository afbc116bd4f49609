// SPDX-License-Identifier: MIT
#include "top/activity.h"

#include <math.h>

#include "observe/method_times.h"

enum {
    CACHE_PAGES = 64,
    MAX_ROWS = 1 << 16,
    MAX_FOLLOWED = 1000, /* methods whose rates are measured at one time */
    CARRIED_OVER = 50,
};

struct entry {
    struct method_time total;
    nanos by_tier[TIER_COUNT]; /* all 0 if it is no Java method */
    nanos inlined, vague;
    struct body bodies[TIER_COUNT]; /* the latest that it was seen in */
};

static void start_period(struct activity *activity)
{
    activity->start = clock_now();
    activity->start_cpu_time = target_cpu_time(activity->runtime->target);
    activity->start_compilations = activity->optimiser.last.totals.compilations;
    activity->samples = (struct totals){0};
    g_hash_table_remove_all(activity->entries);
    g_hash_table_remove_all(activity->followed);
    g_clear_pointer(&activity->rates, rates_free);
}

struct activity *activity_new(struct runtime *runtime, struct sweeper *sweeper)
{
    struct activity *activity = g_new(struct activity, 1);
    *activity = (struct activity){
        .runtime = runtime,
        .sweeper = sweeper,
        .health = health_open(runtime),
        .patched = patched_new(runtime),
        .entries = method_times_new(),
        .followed = g_hash_table_new(NULL, NULL),
    };
    optimiser_poll(&activity->optimiser, activity->health);
    memory_watch_init(&activity->heap, runtime, 0);
    memory_watch_poll(&activity->heap, &activity->optimiser.last);
    start_period(activity);
    return activity;
}

void activity_free(void *pointer)
{
    struct activity *activity = pointer;
    activity_show_threads(activity, false);
    memory_watch_clear(&activity->heap);
    health_close(activity->health);
    patched_free(activity->patched);
    rates_free(activity->rates);
    g_hash_table_unref(activity->entries);
    g_hash_table_unref(activity->followed);
    runtime_close(activity->runtime);
    g_free(activity);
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

void activity_add_sample(const struct observation *observation, void *context)
{
    struct activity *activity = context;
    const struct sample *sample = &observation->sample;
    const struct frame *frame = observation->java_frame;
    totals_add(&activity->samples, sample);

    bool in_method = frame && (observation->in_java || observation->in_dispatch_stub) &&
                     observation->method && sample->category != CATEGORY_KERNEL;
    g_autofree char *name = in_method ? NULL : other_name(sample);
    struct method_time key = {0, name, frame ? frame->name : NULL, NULL, sample->value};
    if (in_method)
        key = (struct method_time){observation->method, frame->name, NULL, frame->signature,
                                   sample->value};
    struct entry *entry = method_times_add(activity->entries, &key, sizeof *entry, MAX_ROWS);
    if (activity->threads)
        thread_activity_add(activity->threads, sample, frame ? frame->name : name);
    if (!in_method)
        return;
    entry->by_tier[frame->tier] += sample->value;
    entry->bodies[frame->tier] = observation->body;
    entry->inlined += frame->inlined ? sample->value : 0;
    entry->vague += sample->frames[0]->kind == FRAME_MARK ? sample->value : 0;
}

void activity_add_loss(const struct loss *loss, void *activity)
{
    totals_add_loss(&((struct activity *)activity)->samples, loss);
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
    return entry->by_tier[tier] && (body->counted || !body->address);
}

void activity_follow(struct activity *activity)
{
    g_autoptr(GArray) totals = g_array_new(FALSE, FALSE, sizeof(struct method_totals));
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, activity->entries);
    for (void *key; g_hash_table_iter_next(&iterator, &key, NULL);)
        for (unsigned tier = 0; tier < TIER_COUNT; tier++)
            if (is_counted(key, tier))
                add_total(activity, totals, ((const struct entry *)key)->total.method);
    follow_totals(activity, totals);
}

static struct top_row make_row(const struct activity *activity, const struct entry *entry)
{
    struct top_row row = {
        .method = entry->total.method,
        .cpu_time = entry->total.time,
        .name = g_strdup(entry->total.name),
        .signature = g_strdup(entry->total.signature),
        .caller = g_strdup(entry->total.caller),
        .vague_time = entry->vague,
        .call_rate = NAN,
        .loop_rate = NAN,
    };
    for (unsigned tier = 0; tier < TIER_COUNT; tier++)
        if (entry->by_tier[tier] > entry->by_tier[row.tier])
            row.tier = (uint8_t)tier;
    row.inlined = entry->inlined > row.cpu_time / 2;
    if (is_counted(entry, row.tier))
        row.counters = patched_body(activity->patched, &entry->bodies[row.tier]) ? COUNTERS_PATCHED
                                                                                 : COUNTERS_ON;
    return row;
}

static void add_rows(const struct activity *activity, GArray *rows)
{
    g_autoptr(GPtrArray) entries = method_times_sorted(activity->entries);
    for (guint i = 0; i < entries->len; i++) {
        struct top_row row = make_row(activity, entries->pdata[i]);
        g_array_append_val(rows, row);
    }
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

static void add_health(const struct activity *activity, struct top_jvm *jvm)
{
    const struct health *health = &activity->optimiser.last;
    jvm->baseline_queue = queue_of(&health->baseline);
    jvm->optimiser_queue = queue_of(&health->optimiser);
    jvm->code = health->code;
    int64_t compiled = health->totals.compilations - activity->start_compilations;
    bool known = activity->start_compilations != HEALTH_UNKNOWN && compiled >= 0;
    jvm->compile_rate = known ? (double)compiled / to_seconds(jvm->duration) : NAN;

    const struct optimiser_verdict *verdict = &activity->optimiser.verdict;
    if (verdict->state != OPTIMISER_HAS_ROOM)
        g_strlcpy(jvm->trouble, verdict->reason, sizeof jvm->trouble);
}

void activity_show_threads(struct activity *activity, bool shown)
{
    if (!shown)
        g_clear_pointer(&activity->threads, thread_activity_free);
    else if (!activity->threads)
        activity->threads = thread_activity_new(activity->runtime);
}

void activity_report(struct activity *activity, struct top_jvm *jvm)
{
    const struct runtime *runtime = activity->runtime;
    jvm->vm = runtime->vm;
    jvm->version = g_strdup(runtime->version);
    jvm->main = g_strdup(runtime->main);
    jvm->duration = clock_now() - activity->start;
    jvm->samples = activity->samples.samples;
    jvm->lost = activity->samples.lost;
    jvm->sampled = activity->samples.value;
    memcpy(jvm->by_category, activity->samples.category_time, sizeof jvm->by_category);
    nanos cpu_time = target_cpu_time(runtime->target);

    jvm->exited = !optimiser_poll(&activity->optimiser, activity->health);
    cpu_time = jvm->exited ? jvm->sampled : cpu_time - activity->start_cpu_time;
    jvm->cores = (double)cpu_time / (double)jvm->duration;
    if (!jvm->exited)
        memory_watch_poll(&activity->heap, &activity->optimiser.last);
    jvm->memory = activity->heap.use;
    add_health(activity, jvm);
    patched_refresh(activity->patched);
    add_rows(activity, jvm->rows);
    add_rates(activity, jvm->rows);
    jvm->threads = activity->threads ? thread_activity_report(activity->threads) : NULL;
    bool following = activity->rates;

    start_period(activity);
    if (following)
        follow_costliest(activity, jvm->rows);
}
