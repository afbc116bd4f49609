// SPDX-License-Identifier: MIT
#include "sources/alloc/ledger.h"

#include "base/log.h"
#include "base/periodic.h"
#include "base/table.h"
#include "runtime/allocated.h"
#include "sources/alloc/batch.h"

enum {
    FEW_SAMPLES = 200,
    MANY_SAMPLES = 10000,
    FIRST_SURVEY_PERIOD = 8,
    NOTABLE_BYTES = 64 << 20,
};

static const nanos batch_time = 2 * SECOND, longest_batch = 10 * SECOND, miss_time = 4 * SECOND;
static const double shown_gap = 0.01, warned_gap = 0.3; /* of the bytes, in no sample */
static const double notable_miss = 0.1;                 /* of the bytes, not seen by the probe */

/* Buffers that are read: at most so many a second, with this share of one CPU. The second pair is
 * for as long as they agree with the samples. */
static const struct survey_budget {
    double rate, share;
} in_doubt = {80, 0.02}, at_ease = {20, 0.003};

/* The VM's counts go with it, and a command is recorded until it exits. */
static const struct periodic counting = {SECOND / 4, 10 * SECOND, .share = 0.001},
                             counting_to_exit = {0, 10 * SECOND, .share = 0.02};
/* They also tell when a watchpoint is needed, which a short recording must learn soon. */
static const struct periodic counting_misses = {SECOND / 50, 10 * SECOND, .share = 0.002};

struct alloc_ledger {
    struct source_host *host;
    struct allocation_reader *reader;
    volatile struct alloc_jvm *shared;
    const char *bypass;
    const struct frame *unsampled;
    GHashTable *classes; /* names by address; emptied often, since classes are unloaded */

    struct alloc_batch *batch;
    nanos batch_start, now;
    bool has_watched; /* in this batch, the watchpoint has made up for the bypass */
    struct reading {
        nanos time;
        int64_t allocated;
        uint64_t seen;
    } compared;
    const struct survey_budget *budget;
    double survey_cost, refills, refill_time; /* in seconds; all three fade */
    uint64_t last_refills;

    /* Since it was last settled. */
    struct allocated allocated;
    struct periodic counting;
    struct alloc_jvm before;
    int64_t told;
};

struct alloc_ledger *alloc_ledger_new(struct source_host *host, struct allocation_reader *reader,
                                      struct alloc_jvm *shared, const char *bypass)
{
    struct alloc_ledger *ledger = g_new(struct alloc_ledger, 1);
    *ledger = (struct alloc_ledger){
        .host = host,
        .reader = reader,
        .shared = shared,
        .bypass = bypass,
        .unsampled = frame_intern(&(struct frame){.name = "[not sampled]", .kind = FRAME_MARK}),
        .classes = g_hash_table_new_full(NULL, NULL, NULL, g_free),
        .batch = alloc_batch_new(),
        .batch_start = clock_now(),
        .now = clock_now(),
        .compared = {clock_now(), 0, shared->seen},
        .budget = &in_doubt,
        .last_refills = shared->refills,
        .counting = host->options.of_command  ? counting_to_exit
                    : shared->layout.eden_top ? counting_misses
                                              : counting,
        .before = *shared,
    };
    shared->misses = false;
    shared->survey_period = FIRST_SURVEY_PERIOD;
    allocated_read(&ledger->allocated, reader);
    return ledger;
}

void alloc_ledger_free(struct alloc_ledger *ledger)
{
    if (!ledger)
        return;
    frame_unref((void *)ledger->unsampled);
    g_hash_table_unref(ledger->classes);
    alloc_batch_free(ledger->batch);
    allocated_clear(&ledger->allocated);
    g_free(ledger);
}

static const char *class_of(struct alloc_ledger *ledger, taddr class)
{
    char *name = g_hash_table_lookup(ledger->classes, GSIZE_TO_POINTER(class));
    if (!name && (name = allocation_ops(ledger->reader)->class_name(ledger->reader, class)))
        g_hash_table_insert(ledger->classes, GSIZE_TO_POINTER(class), name);
    return name;
}

/* The VM's own frames only say how it allocates. */
static void end_in_java(struct sample *sample)
{
    for (size_t i = 0; i < sample->depth; i++) {
        if (sample->frames[i]->kind == FRAME_JAVA) {
            sample->frames += i;
            sample->depth -= i;
            sample->category = MIN((*sample->frames)->tier, CATEGORY_TIER4);
            return;
        }
    }
}

static void survey(struct alloc_ledger *ledger, const struct alloc_details *details)
{
    nanos before = thread_cpu_time();
    g_autoptr(GArray) contents = g_array_new(FALSE, FALSE, sizeof(struct kind_bytes));
    if (!allocation_ops(ledger->reader)
             ->walk(ledger->reader, details->buffer_start, details->buffer_top, contents))
        return;
    struct object_kind wanted = alloc_batch_survey(ledger->batch, contents);
    ledger->shared->wanted_size_class = wanted.size_class;
    ledger->shared->wanted_class = wanted.class;
    double cost = to_seconds(thread_cpu_time() - before);
    ledger->survey_cost += (cost - ledger->survey_cost) / (ledger->survey_cost > 0 ? 8 : 1);
}

void alloc_ledger_take(struct alloc_ledger *ledger, const struct raw_sample *raw)
{
    const struct alloc_details *details = &raw->allocation;
    if (details->buffer_start)
        survey(ledger, details);
    const struct observation *seen = ledger->host->observe(ledger->host, raw);
    if (!seen)
        return;
    struct sample sample = seen->sample;
    sample.measure = MEASURE_ALLOC;
    sample.class_name = class_of(ledger, details->class);
    end_in_java(&sample);
    alloc_batch_add(ledger->batch, &sample,
                    (struct object_kind){details->class, alloc_size_class(details->size)},
                    (double)details->size / (double)details->bytes);
}

static void tell(const struct sample *sample, struct object_kind kind, int64_t bytes, void *context)
{
    struct alloc_ledger *ledger = context;
    struct observation told = {.runtime = ledger->reader->runtime};
    told.sample = sample ? *sample
                         : (struct sample){
                               .pid = told.runtime->target->pid,
                               .thread_name = ledger->unsampled->name,
                               .category = CATEGORY_NATIVE,
                               .measure = MEASURE_ALLOC,
                               .class_name = kind.class ? class_of(ledger, kind.class) : NULL,
                               .depth = 1,
                               .frames = &ledger->unsampled,
                           };
    told.sample.time = CLAMP(told.sample.time, ledger->batch_start, ledger->now);
    told.sample.value = bytes;
    ledger->told += bytes;
    ledger->host->handlers->sample(&told, ledger->host->handlers->context);
}

/* Each count lacks something: the VM's, threads that have ended; the probe's, what it has missed.
 */
static int64_t owed(struct alloc_ledger *ledger)
{
    const volatile struct alloc_jvm *now = ledger->shared, *before = &ledger->before;
    allocated_read(&ledger->allocated, ledger->reader);
    int64_t probed = (int64_t)(now->seen - before->seen + now->unseen - before->unseen);
    return MAX(ledger->allocated.total, probed) - ledger->told -
           (int64_t)(now->lost_bytes - before->lost_bytes);
}

static bool has_gaps(const struct alloc_ledger *ledger)
{
    return ledger->bypass && !ledger->has_watched;
}

/* Samples are stretched over the bytes that went unseen, unless those may be of other code. */
static void hand_over(struct alloc_ledger *ledger, int64_t bytes, bool is_last)
{
    double scale = (double)bytes / (double)MAX(alloc_batch_bytes(ledger->batch), 1);
    if (!is_last && alloc_batch_samples(ledger->batch) < FEW_SAMPLES)
        scale = 1;
    scale = CLAMP(scale, 0.6, has_gaps(ledger) ? 1.1 : 2);
    ledger->has_watched = false;
    bool disagrees = alloc_batch_empty(ledger->batch, scale, (struct alloc_sink){tell, ledger});
    ledger->budget = disagrees ? &in_doubt : &at_ease;
}

static void plan_surveys(struct alloc_ledger *ledger, nanos elapsed)
{
    uint64_t refills = ledger->shared->refills;
    double kept = MAX(1 - to_seconds(elapsed), 0);
    ledger->refills = ledger->refills * kept + (double)(refills - ledger->last_refills);
    ledger->refill_time = ledger->refill_time * kept + to_seconds(elapsed);
    ledger->last_refills = refills;
    double rate = MIN(ledger->budget->rate, ledger->budget->share / MAX(ledger->survey_cost, 1e-6));
    double period = ledger->refills / MAX(ledger->refill_time, 0.01) / rate;
    ledger->shared->survey_period = (uint32_t)CLAMP(period, 1, 1e9);
}

/* Fewer bytes than are notable may just lie in buffers that are not yet full. */
static void note_misses(struct alloc_ledger *ledger)
{
    struct reading now = {ledger->now, ledger->allocated.total, ledger->shared->seen};
    double allocated = (double)(now.allocated - ledger->compared.allocated);
    double missed = allocated - (double)(now.seen - ledger->compared.seen);
    if (missed < NOTABLE_BYTES && now.time - ledger->compared.time < miss_time)
        return;
    ledger->shared->misses = missed >= MAX(NOTABLE_BYTES, notable_miss * allocated);
    ledger->compared = now;
}

static void note_watching(struct alloc_ledger *ledger)
{
    ledger->has_watched |= ledger->shared->layout.eden_top && ledger->shared->sees_all;
}

void alloc_ledger_advance(struct alloc_ledger *ledger, nanos now)
{
    plan_surveys(ledger, MAX(now - ledger->now, 0));
    ledger->now = MAX(now, ledger->now);
    if (periodic_begin(&ledger->counting, 1)) {
        g_hash_table_remove_all(ledger->classes);
        allocated_read(&ledger->allocated, ledger->reader);
        periodic_end(&ledger->counting);
        note_misses(ledger);
    }
    note_watching(ledger);
    size_t samples = alloc_batch_samples(ledger->batch);
    if (samples >= MANY_SAMPLES ||
        now - ledger->batch_start >= (samples >= FEW_SAMPLES ? batch_time : longest_batch)) {
        hand_over(ledger, owed(ledger), false);
        ledger->batch_start = ledger->now;
    }
}

void alloc_ledger_settle(struct alloc_ledger *ledger, nanos now)
{
    const struct profiler_handlers *handlers = ledger->host->handlers;
    pid_t pid = ledger->reader->runtime->target->pid;
    int64_t all = owed(ledger) + ledger->told;
    ledger->now = MAX(now, ledger->batch_start);
    note_watching(ledger);
    const char *cause = has_gaps(ledger) ? ledger->bypass : "record for longer";
    hand_over(ledger, all - ledger->told, true);
    int64_t missed = all - ledger->told;
    if ((double)missed > shown_gap * (double)all)
        tell(NULL, (struct object_kind){0}, missed, ledger);
    if (!ledger->host->options.alloc_on_demand && missed >= NOTABLE_BYTES &&
        (double)missed >= warned_gap * (double)all)
        log_warning("%s of the bytes that JVM %d allocated are in no sample: %s",
                    share_text((double)missed / (double)all).text, pid, cause);

    const struct alloc_jvm totals = *ledger->shared;
    struct loss loss = {now, (int64_t)(totals.lost_bytes - ledger->before.lost_bytes), pid,
                        .count = totals.lost - ledger->before.lost, .measure = MEASURE_ALLOC};
    if (loss.count && handlers->loss)
        handlers->loss(&loss, handlers->context);
    ledger->before = totals;
    ledger->compared.allocated -= ledger->allocated.total;
    ledger->allocated.total = ledger->told = 0;
    ledger->batch_start = ledger->now;
}
