// SPDX-License-Identifier: MIT
/*
 * A chunk is a header, the events, the constant pools and the metadata. Ticks are clock_now's.
 *
 * ## JFR
 *
 * - `jdk.ExecutionSample`: a CPU sample, with `STATE_DEFAULT` as in async-profiler. With
 *   `--jfr-event execution-sample` it has `STATE_RUNNABLE` as in the JDK, which `jfrconv` skips for
 *   CPU time.
 * - `jdk.CPUTimeSample`: in its place with `--jfr-event cpu-time`, since `jfrconv` would add the
 *   two up. Only this one says how much time it stands for. The `cpu-time` views of `jfr` need it,
 *   while Mission Control and Pyroscope ignore it. `biased` is always false.
 * - `jdk.CPUTimeSamplesLost`: lost samples.
 * - `profiler.WallClockSample`: `wall`, as async-profiler writes it. `jfrconv --wall` reads it.
 * - `jdk.JavaMonitorEnter`, `jdk.ThreadPark`: a sampled part of a wait for a lock. Of the owner,
 *   other readers see only a monitor's thread. `jfrconv --lock` reads both events.
 * - `jdk.ObjectAllocationSample`: `alloc`. `jfrconv --alloc --total` reads it, and so does
 *   `jfr view allocation-by-site`.
 * - `jdk.MethodTrace`: a call that `trace` reports.
 * - `jitctl.Labels`: before samples, their pid, tier, value, idleness and a lock owner's stack.
 * - `jdk.JVMInformation`, `jdk.GCTLABConfiguration`: for each JVM, in each chunk but the first.
 *   `javaArguments` is the main class alone. In `jvmArguments`, all but switches, numbers and sizes
 *   read `<redacted>`. With `-XX:-UsePerfData`, `jvmStartTime` is the start of the process. On
 *   OpenJ9, the waste limit is half the largest thread-local heap.
 *
 * | Frame type | Key | Frames |
 * |---|---|---|
 * | `Interpreted` | 0 | Tier 0 |
 * | `JIT compiled` | 1 | Tiers 1 to 4, and Java frames of unknown kind |
 * | `Inlined` | 2 | |
 * | `Native` | 3 | C functions, stubs and marks |
 * | `C++` | 4 | Functions of `libjvm.so`, and any with `::` in their name |
 * | `Kernel` | 5 | |
 *
 * - A chunk ends every 5 s or at 4 MB, so a killed recording keeps all but its last.
 * - The first chunk is empty, so that recordings can be joined with `cat`. The JDK's reader would
 *   otherwise give one the stacks of the one before.
 * - Class loaders, modules, thread groups and modifiers are empty. An unknown line is 0.
 * - A frame that is not Java has its library, or `kernel`, `stub` or `mark`, as its class.
 * - Failed and cut stacks are `truncated`.
 * - After `[inlined in] METHOD`, that method follows once more, since Mission Control ranks by the
 *   leaf.
 * - A COMMAND that is a JVM gets its root only from the chunk in which a second JVM appears.
 * - From `report`, all samples have the time of the profile's start.
 */
#include "formats/jfr.h"

#include <string.h>

#include "formats/formats.h"
#include "formats/jfr_pools.h"

#define CHUNK_TIME (5 * SECOND)

enum {
    CHUNK_SIZE = 4 << 20,
    FRAME_SIZE = 8, /* about, in a stack's encoding */
};

/* A sample waits for the end of its chunk, by when the root of its process is known. */
struct pending {
    nanos time, value;
    uint64_t thread;
    const struct aggregate *aggregate;
    bool failed, cut;
    enum measure measure;
    uint32_t repeats;
    uint64_t owner; /* the key of its thread */
};

struct jfr {
    measure_set measures;
    unsigned flags; /* of enum jfr_label_flag, for the whole file */
    enum jfr_event event;
    nanos epoch_offset; /* taken once, so that chunks meet even if the clock is set */
    nanos start, chunk_start;
    GString *chunk; /* starts with room for the header */
    GString *body;  /* of the event being made */
    struct jfr_pools *pools;

    GArray *pending;
    struct profile *stacks; /* theirs */
    size_t pending_size;
    bool has_states;
};

struct jfr *jfr_new(measure_set held, enum jfr_event event, nanos start)
{
    struct jfr *jfr = g_new(struct jfr, 1);
    *jfr = (struct jfr){
        .measures = held,
        .event = event,
        .epoch_offset = clock_to_epoch(start) - start,
        .start = start,
        .chunk_start = start,
        .chunk = g_string_set_size(g_string_new(NULL), sizeof(struct jfr_header)),
        .body = g_string_new(NULL),
        .pools = jfr_pools_new(),
        .pending = g_array_new(FALSE, FALSE, sizeof(struct pending)),
        .stacks = profile_new(MEASURE_CPU, start, false),
    };
    return jfr;
}

void jfr_free(struct jfr *jfr)
{
    if (!jfr)
        return;
    g_string_free(jfr->chunk, TRUE);
    g_string_free(jfr->body, TRUE);
    jfr_pools_free(jfr->pools);
    g_array_unref(jfr->pending);
    profile_free(jfr->stacks);
    g_free(jfr);
}

void jfr_note_source(struct jfr *jfr, const struct profile *profile)
{
    jfr->flags |= JFR_NO_TIMES | (profile->lacks_start ? JFR_NO_START : 0) |
                  (profile->lacks_losses ? JFR_NO_LOSSES : 0);
}

static void end_event(struct jfr *jfr, enum jfr_type type)
{
    jfr_put_event(jfr->chunk, type, jfr->body);
    g_string_truncate(jfr->body, 0);
}

static void put_numbers(struct jfr *jfr, enum jfr_type type, const uint64_t *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        jfr_put(jfr->body, values[i]);
    end_event(jfr, type);
}

/* An event whose fields are all numbers or keys. */
#define PUT_EVENT(jfr, type, ...)                                                                  \
    do {                                                                                           \
        const uint64_t values[] = {__VA_ARGS__};                                                   \
        put_numbers(jfr, type, values, G_N_ELEMENTS(values));                                      \
    } while (0)

/* As in the JVM's own event, the stack starts at the method's caller. */
static void put_call(struct jfr *jfr, struct sample call, uint64_t thread)
{
    uint64_t method = 0;
    if (call.depth > 0) {
        method = jfr_method_key(jfr->pools, *call.frames++);
        call.depth--;
    }
    PUT_EVENT(jfr, JFR_METHOD_TRACE, call.time, call.value, thread,
              jfr_stack_key(jfr->pools, &call), method);
}

void jfr_add(struct jfr *jfr, const struct sample *sample)
{
    uint64_t thread = jfr_thread_key(jfr->pools, sample);
    if (sample->measure == MEASURE_CALL) {
        put_call(jfr, *sample, thread);
        return;
    }
    const struct aggregate *aggregate = profile_add(jfr->stacks, sample);
    uint64_t owner =
        sample->owner && sample->owner->tid ? jfr_thread_key(jfr->pools, sample->owner) : 0;
    struct pending pending = {sample->time,    sample->value,   thread,
                              aggregate,       sample->failed,  sample->cut,
                              sample->measure, sample->repeats, owner};
    g_array_append_val(jfr->pending, pending);
    jfr->has_states |= measures[sample->measure].has_states;
    jfr->pending_size +=
        sizeof pending + (aggregate->count == sample->repeats + 1 ? sample->depth * FRAME_SIZE : 0);
}

/* A flag stands for the mark of a failed or cut stack, unless there is no other frame: readers drop
 * a sample without a stack. */
static uint64_t stack_key(struct jfr *jfr, const struct pending *pending)
{
    g_autoptr(GPtrArray) frames = g_ptr_array_new();
    const struct stack *leaf = pending->aggregate->stack;
    /* Mission Control ranks methods by the leaf, so a mark there is followed by its method again.
     */
    if (frame_is_inlined_code(leaf->frame) && leaf->caller &&
        leaf->caller->frame->kind == FRAME_JAVA)
        g_ptr_array_add(frames, (void *)leaf->caller->frame);
    for (const struct stack *at = leaf; at; at = at->caller)
        if (at->caller || frames->len == 0 || !(pending->failed || pending->cut))
            g_ptr_array_add(frames, (void *)at->frame);
    if (origin_root(pending->aggregate->origin))
        g_ptr_array_add(frames, (void *)origin_root(pending->aggregate->origin));
    struct sample sample = {.failed = pending->failed,
                            .cut = pending->cut,
                            .depth = frames->len,
                            .frames = (const struct frame *const *)frames->pdata};
    return jfr_stack_key(jfr->pools, &sample);
}

static void put_wall(struct jfr *jfr, const struct pending *sample, uint64_t stack)
{
    uint64_t count = (uint64_t)sample->repeats + 1,
             span = (uint64_t)sample->value / count * sample->repeats;
    PUT_EVENT(jfr, JFR_WALL_CLOCK_SAMPLE, sample->time, sample->thread, stack,
              jfr_state_key(jfr->pools, jfr_state_names[sample->aggregate->state]), count, span);
}

static void put_lock(struct jfr *jfr, const struct pending *sample, uint64_t stack)
{
    const uint64_t none = (uint64_t)INT64_MIN, address = 0;
    uint64_t class = jfr_class_key(jfr->pools, sample->aggregate->class_name ?: "unknown");
    if (sample->aggregate->state == JAVA_PARKED)
        PUT_EVENT(jfr, JFR_THREAD_PARK, sample->time, sample->value, sample->thread, stack, class,
                  none, none, address);
    else
        PUT_EVENT(jfr, JFR_MONITOR_ENTER, sample->time, sample->value, sample->thread, stack, class,
                  sample->owner, address);
}

static void put_alloc(struct jfr *jfr, const struct pending *sample, uint64_t stack)
{
    PUT_EVENT(jfr, JFR_ALLOCATION_SAMPLE, sample->time, sample->thread, stack,
              jfr_class_key(jfr->pools, sample->aggregate->class_name ?: "unknown"), sample->value);
}

static void put_cpu(struct jfr *jfr, const struct pending *sample, uint64_t stack)
{
    const bool biased = false;
    const char *state = jfr->event == JFR_AS_RUNNABLE ? "STATE_RUNNABLE" : "STATE_DEFAULT";
    if (jfr->event == JFR_AS_CPU_TIME)
        PUT_EVENT(jfr, JFR_CPU_TIME_SAMPLE, sample->time, stack, sample->thread, sample->failed,
                  sample->value, biased);
    else
        PUT_EVENT(jfr, JFR_EXECUTION_SAMPLE, sample->time, sample->thread, stack,
                  jfr_state_key(jfr->pools, state));
}

static void (*const writers[MEASURE_COUNT])(struct jfr *, const struct pending *, uint64_t) = {
    [MEASURE_CPU] = put_cpu,   [MEASURE_SAMPLES] = put_cpu, [MEASURE_WALL] = put_wall,
    [MEASURE_LOCK] = put_lock, [MEASURE_ALLOC] = put_alloc,
};

/* What the standard events have no field for. All members are as wide, to be compared as bytes. */
struct labels {
    uint64_t measure, pid, category, flags, samples, value;
    const struct stack *owner;
};

static struct labels labels_of(const struct pending *sample)
{
    const struct aggregate *aggregate = sample->aggregate;
    bool lacks_value = sample->measure == MEASURE_CPU || sample->measure == MEASURE_WALL;
    return (struct labels){
        .measure = sample->measure,
        .pid = (uint64_t)aggregate->pid,
        .category = aggregate->category,
        .flags = (aggregate->in_counter_site ? JFR_IN_COUNTER_SITE : 0) |
                 (aggregate->sites_unknown ? JFR_SITES_UNKNOWN : 0) |
                 (aggregate->idle ? JFR_IDLE : 0) | (sample->failed ? JFR_FAILED : 0),
        .samples = (uint64_t)sample->repeats + 1,
        .value = lacks_value ? (uint64_t)sample->value : 0,
        .owner = aggregate->owner,
    };
}

static int by_labels(gconstpointer left, gconstpointer right)
{
    struct labels a = labels_of(left), b = labels_of(right);
    return memcmp(&a, &b, sizeof a);
}

static void put_labels(struct jfr *jfr, struct labels labels)
{
    g_autoptr(GPtrArray) frames = g_ptr_array_new();
    for (const struct stack *at = labels.owner; at; at = at->caller)
        g_ptr_array_add(frames, (void *)at->frame);
    struct sample owner = {.depth = frames->len,
                           .frames = (const struct frame *const *)frames->pdata};
    jfr_put(jfr->body, (uint64_t)jfr->chunk_start);
    jfr_put(jfr->body, FORMAT_VERSION);
    jfr_put_text(jfr->body, measures[labels.measure].name);
    jfr_put_text(jfr->body, category_name((enum category)labels.category));
    PUT_EVENT(jfr, JFR_LABELS, labels.pid, labels.flags | jfr->flags, labels.samples, labels.value,
              jfr_stack_key(jfr->pools, &owner));
}

/* Labels hold for the samples that follow them in the file, so those that agree go together. */
static void put_pending(struct jfr *jfr)
{
    g_array_sort(jfr->pending, by_labels);
    for (enum measure i = 0; i < MEASURE_COUNT; i++)
        if (jfr->measures & MEASURE_BIT(i)) /* also those without a sample are named */
            put_labels(jfr, (struct labels){.measure = i, .category = CATEGORY_UNKNOWN});
    g_autoptr(GHashTable) keys = g_hash_table_new(NULL, NULL); /* by aggregate */
    for (guint i = 0; i < jfr->pending->len; i++) {
        const struct pending *sample = &g_array_index(jfr->pending, struct pending, i);
        size_t stack = GPOINTER_TO_SIZE(g_hash_table_lookup(keys, sample->aggregate))
                           ?: stack_key(jfr, sample);
        g_hash_table_insert(keys, (void *)sample->aggregate, GSIZE_TO_POINTER(stack));
        if (i == 0 || by_labels(sample - 1, sample) != 0)
            put_labels(jfr, labels_of(sample));
        writers[sample->measure](jfr, sample, stack);
    }
    g_array_set_size(jfr->pending, 0);
    jfr->pending_size = 0;
    profile_free(jfr->stacks);
    jfr->stacks = profile_new(MEASURE_CPU, jfr->chunk_start, false);
}

void jfr_add_loss(struct jfr *jfr, const struct loss *loss)
{
    PUT_EVENT(jfr, JFR_CPU_TIME_SAMPLES_LOST, loss->time, MIN(loss->count, INT32_MAX),
              jfr_known_thread_key(jfr->pools, loss->tid));
}

static void put_facts(struct jfr *jfr, const struct facts *facts)
{
    jfr_put(jfr->body, (uint64_t)jfr->chunk_start);
    const char *texts[] = {facts->name, facts->build, facts->options, facts->file_options,
                           facts->main};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        jfr_put_text(jfr->body, texts[i]);
    jfr_put(jfr->body, (uint64_t)(facts->started / MILLISECOND));
    jfr_put(jfr->body, (uint64_t)facts->inner_pid);
    end_event(jfr, JFR_JVM_INFORMATION);

    PUT_EVENT(jfr, JFR_TLAB_CONFIGURATION, jfr->chunk_start, facts->uses_tlabs,
              facts->min_tlab_size, facts->tlab_refill_waste_limit);
}

bool jfr_chunk_due(const struct jfr *jfr, nanos now)
{
    return now - jfr->chunk_start >= CHUNK_TIME ||
           jfr->chunk->len + jfr->pending_size + jfr_pools_size(jfr->pools) >= CHUNK_SIZE;
}

static void write_open_chunk(struct jfr *jfr, FILE *stream, nanos now, bool last)
{
    GString *chunk = jfr->chunk;
    size_t pools_offset = chunk->len;
    jfr_pools_flush(jfr->pools, chunk, (uint64_t)now);
    size_t metadata_offset = chunk->len;
    jfr_put_metadata(chunk, (uint64_t)now, (uint64_t)jfr->start);

    struct jfr_header header = {
        .magic = "FLR",
        .major = GUINT16_TO_BE(2),
        .minor = GUINT16_TO_BE(1),
        .size = GUINT64_TO_BE(chunk->len),
        .pools_offset = GUINT64_TO_BE(pools_offset),
        .metadata_offset = GUINT64_TO_BE(metadata_offset),
        .start_nanos = GUINT64_TO_BE(jfr->chunk_start + jfr->epoch_offset),
        .duration = GUINT64_TO_BE(now - jfr->chunk_start),
        .start_ticks = GUINT64_TO_BE(jfr->chunk_start),
        .ticks_per_second = GUINT64_TO_BE(SECOND),
        .flags = GUINT32_TO_BE(JFR_COMPRESSED_INTEGERS | (last ? JFR_LAST_CHUNK : 0)),
    };
    memcpy(chunk->str, &header, sizeof header);
    fwrite(chunk->str, 1, chunk->len, stream);
    g_string_truncate(chunk, sizeof header);
    jfr->chunk_start = now;
}

/* The JDK's reader gives a key the value that it had in the chunk before, even where two recordings
 * were joined. An empty chunk makes it forget. Mission Control skips a chunk that starts when
 * another does, so this one starts a tick earlier. */
static void write_empty_chunk(const struct jfr *jfr, FILE *stream)
{
    g_autoptr(Jfr) empty = jfr_new(jfr->measures, jfr->event, jfr->start);
    empty->epoch_offset = jfr->epoch_offset;
    empty->chunk_start--;
    if (jfr->has_states)
        jfr_pools_add_states(empty->pools);
    write_open_chunk(empty, stream, jfr->start, false);
}

void jfr_write_chunk(struct jfr *jfr, FILE *stream, const GList *facts, nanos now, bool last)
{
    if (jfr->chunk_start == jfr->start)
        write_empty_chunk(jfr, stream);
    if (jfr->has_states)
        jfr_pools_add_states(jfr->pools);
    put_pending(jfr);
    for (const GList *item = facts; item; item = item->next)
        put_facts(jfr, item->data);
    write_open_chunk(jfr, stream, MAX(now, jfr->chunk_start + 1), last);
}
