// SPDX-License-Identifier: MIT
/*
 * JFR from jitctl, the JDK or async-profiler. A first pass finds the period and what was measured.
 *
 * The JDK samples only a few threads at once, so its jdk.ExecutionSample stands for no fixed time.
 */
#include <string.h>

#include "formats/jfr_types.h"
#include "formats/read/jfr_stacks.h"

enum kind {
    CPU_TIME,
    EXECUTION,
    WALL,
    MONITOR,
    PARK,
    ALLOCATION,
    NEW_TLAB,
    OUTSIDE_TLAB,
    CALL,
    KIND_COUNT,

    LABELS = KIND_COUNT,
    SETTING,
    LOST,
    INFORMATION,
    OTHER
};

/* In the order in which a measure is chosen. */
static const struct event_spec {
    const char *name, *measure;
    const char *ticks, *bytes; /* the field that has its value, if any */
    const char *class;
} events[OTHER] = {
    [CPU_TIME] = {"jdk.CPUTimeSample", "cpu", .ticks = "samplingPeriod"},
    [EXECUTION] = {"jdk.ExecutionSample", .measure = "cpu"},
    [WALL] = {"profiler.WallClockSample", .measure = "wall"},
    [MONITOR] = {"jdk.JavaMonitorEnter", "lock", .ticks = "duration", .class = "monitorClass"},
    [PARK] = {"jdk.ThreadPark", "lock", .ticks = "duration", .class = "parkedClass"},
    [ALLOCATION] = {"jdk.ObjectAllocationSample", "alloc", .bytes = "weight", "objectClass"},
    [NEW_TLAB] = {"jdk.ObjectAllocationInNewTLAB", "alloc", .bytes = "tlabSize", "objectClass"},
    [OUTSIDE_TLAB] = {"jdk.ObjectAllocationOutsideTLAB", "alloc", .bytes = "allocationSize",
                      "objectClass"},
    [CALL] = {"jdk.MethodTrace", "call", .ticks = "duration"},
    [LABELS] = {.name = "jitctl.Labels"},
    [SETTING] = {.name = "jdk.ActiveSetting"},
    [LOST] = {.name = "jdk.CPUTimeSamplesLost"},
    [INFORMATION] = {.name = "jdk.JVMInformation"},
};

/* async-profiler's, where its settings say 0. */
static const nanos default_cpu_period = 10 * MILLISECOND, default_wall_period = 50 * MILLISECOND;

/* What a chunk holds, and what its settings say. */
struct contents {
    bool has[OTHER];
    bool executions_are_wall;
    nanos cpu_period, wall_period; /* 0 if unknown */
    pid_t pid;
    measure_set labelled;
    int64_t flags; /* of all its labels */
};

struct parser {
    struct reader *reader;
    const char *measure;
    struct jfr_chunk *chunk;
    struct jfr_stacks *stacks;
    struct contents contents;
    struct jfr_value labels; /* the last, which hold for the samples that follow */
    int64_t lost;
    int64_t flags; /* of all chunks */
};

static enum kind kind_of(struct jfr_value event)
{
    enum kind kind = 0;
    while (kind < OTHER && !g_str_equal(jfr_type_name(event), events[kind].name))
        kind++;
    return kind;
}

/* Only async-profiler has these settings. The JDK's `period` is no CPU time: each tick takes a few
 * threads, however many are running. */
static void read_settings(struct contents *contents, GHashTable *settings)
{
    const char *event = g_hash_table_lookup(settings, "event") ?: "";
    nanos interval = g_ascii_strtoll(g_hash_table_lookup(settings, "interval") ?: "0", NULL, 10);
    nanos wall = g_ascii_strtoll(g_hash_table_lookup(settings, "wall") ?: "0", NULL, 10);
    contents->executions_are_wall = g_str_equal(event, "wall");
    if (g_strv_contains((const char *[]){"cpu", "itimer", "ctimer", "cpu-clock", NULL}, event))
        contents->cpu_period = interval ?: default_cpu_period;
    if (g_hash_table_contains(settings, "engine") || contents->executions_are_wall)
        contents->wall_period = (wall > 0 ? wall : interval) ?: default_wall_period;
}

static bool survey_chunk(struct jfr_chunk *chunk, struct contents *contents, GError **error)
{
    *contents = (struct contents){0};
    g_autoptr(GHashTable) settings = g_hash_table_new(g_str_hash, g_str_equal);
    struct jfr_value event;
    for (size_t offset = 0; jfr_next_event(chunk, &offset, &event);) {
        enum kind kind = kind_of(event);
        const char *name = kind == SETTING ? jfr_text(chunk, event, "name") : NULL;
        if (name && strnlen(name, 32) < 32)
            g_hash_table_insert(settings, (void *)name, (void *)jfr_text(chunk, event, "value"));
        if (kind == INFORMATION)
            contents->pid = contents->has[kind] ? 0 : (pid_t)jfr_number(chunk, event, "pid");
        if (kind == LABELS &&
            !reader_check_version(jfr_number(chunk, event, "formatVersion"), error))
            return false;
        enum measure measure;
        if (kind == LABELS && measure_named(jfr_text(chunk, event, "measure"), &measure))
            contents->labelled |= MEASURE_BIT(measure == MEASURE_SAMPLES ? MEASURE_CPU : measure);
        if (kind == LABELS)
            contents->flags |= jfr_number(chunk, event, "flags");
        if (kind != OTHER)
            contents->has[kind] = true;
    }
    read_settings(contents, settings);
    return !chunk->damaged || fail(error, "it is JFR, but a chunk is damaged");
}

/* NULL for events that are to be left out. The JDK may record one thing in two ways at once. */
static const char *measure_of(const struct contents *contents, enum kind kind)
{
    if (kind >= KIND_COUNT || !contents->has[kind] ||
        (kind == EXECUTION && contents->has[CPU_TIME]) ||
        (kind == ALLOCATION && (contents->has[NEW_TLAB] || contents->has[OUTSIDE_TLAB])))
        return NULL;
    return kind == EXECUTION && contents->executions_are_wall ? "wall" : events[kind].measure;
}

static bool choose_measure(struct parser *parser, measure_set found, GError **error)
{
    const char *wanted = parser->reader->options->event, *first = NULL;
    for (size_t kind = 0; kind < KIND_COUNT; kind++) {
        enum measure measure;
        if (!measure_named(events[kind].measure, &measure) || !(found & MEASURE_BIT(measure)))
            continue;
        reader_note_measure(parser->reader, measures[measure].name);
        first = first ?: measures[measure].name;
        if (g_strcmp0(wanted, measures[measure].name) == 0)
            parser->measure = wanted;
    }
    parser->measure = parser->measure ?: first ?: wanted ?: "cpu";
    return reader_set_measure(parser->reader, parser->measure, error);
}

static bool survey(struct parser *parser, const char *bytes, size_t size, GError **error)
{
    measure_set found = 0;
    nanos start = INT64_MAX, end = 0;
    for (size_t offset = 0; offset < size;) {
        g_autoptr(JfrChunk) chunk = jfr_chunk_open(bytes + offset, size - offset, error);
        struct contents contents;
        if (!chunk || !survey_chunk(chunk, &contents, error))
            return false;
        found |= contents.labelled;
        parser->flags |= contents.flags;
        enum measure measure;
        for (enum kind kind = 0; kind < KIND_COUNT; kind++)
            found |=
                measure_named(measure_of(&contents, kind), &measure) ? MEASURE_BIT(measure) : 0;
        if (chunk->start > 0 && chunk->duration >= 0 &&
            chunk->duration < INT64_MAX - chunk->start) {
            start = MIN(start, chunk->start);
            end = MAX(end, chunk->start + chunk->duration);
        }
        offset += chunk->size;
    }
    reader_set_period(parser->reader, parser->flags & JFR_NO_START ? 0 : start,
                      end - start >= MICROSECOND ? end - start : 0);
    return choose_measure(parser, found, error);
}

/* Within what can be added to an instant. */
static nanos nanos_of(const struct jfr_chunk *chunk, double ticks)
{
    double time = ticks * ((double)SECOND / (double)chunk->ticks_per_second);
    return (nanos)CLAMP(time, -1e18, 1e18);
}

static nanos time_of(const struct parser *parser, struct jfr_value event)
{
    struct jfr_chunk *chunk = parser->chunk;
    double ticks = (double)jfr_number(chunk, event, "startTime") - (double)chunk->start_ticks;
    nanos start = CLAMP(chunk->start, 0, INT64_MAX / 2);
    return reader_instant(parser->reader, start) + nanos_of(chunk, ticks);
}

static enum java_state state_of(const struct parser *parser, const char *name)
{
    /* async-profiler calls every thread that is not running asleep. */
    for (enum java_state state = 0; state < JAVA_STATE_COUNT; state++)
        if (g_strcmp0(name, jfr_state_names[state]) == 0)
            return parser->labels.class || state == JAVA_RUNNING ? state : JAVA_UNKNOWN;
    return JAVA_UNKNOWN;
}

/* The JDK also records the parks of threads that wait for work. */
static bool is_lock(const char *class)
{
    return class && (strstr(class, "Lock$") || strstr(class, "Semaphore$") ||
                     g_str_has_suffix(class, "Lock"));
}

static int64_t value_of(const struct parser *parser, enum kind kind, struct jfr_value event,
                        int64_t count)
{
    const struct event_spec *spec = &events[kind];
    int64_t value = jfr_number(parser->chunk, event, spec->ticks ?: spec->bytes ?: "");
    if (spec->ticks)
        value = nanos_of(parser->chunk, (double)value);
    if (spec->ticks || spec->bytes)
        return MAX(value, 1);
    bool is_wall = kind == WALL || parser->contents.executions_are_wall;
    nanos period = is_wall ? parser->contents.wall_period : parser->contents.cpu_period;
    return __builtin_mul_overflow(period, count, &value) ? -1 : value;
}

static void apply_labels(struct parser *parser, struct sample *sample, int64_t *count)
{
    struct jfr_chunk *chunk = parser->chunk;
    struct jfr_value labels = parser->labels;
    *count = jfr_number(chunk, labels, "samples");
    sample->value = jfr_number(chunk, labels, "value") ?: sample->value;
    sample->pid = (pid_t)jfr_number(chunk, labels, "pid");
    sample->category = category_named(jfr_text(chunk, labels, "tier"));
    int64_t flags = jfr_number(chunk, labels, "flags");
    sample->in_counter_site = flags & JFR_IN_COUNTER_SITE;
    sample->sites_unknown = flags & JFR_SITES_UNKNOWN;
    sample->idle = flags & JFR_IDLE;
    sample->failed = flags & JFR_FAILED;
    sample->cut &= !sample->failed;
    jfr_stacks_push(parser->stacks, jfr_field(chunk, labels, "ownerStack"), parser->reader->owner);
}

static bool add_event(struct parser *parser, enum kind kind, struct jfr_value event, GError **error)
{
    struct jfr_chunk *chunk = parser->chunk;
    struct reader *reader = parser->reader;
    int64_t count = kind == WALL ? jfr_number(chunk, event, "samples") : 1;
    struct jfr_value thread = jfr_field(chunk, event, "eventThread");
    thread = thread.class ? thread : jfr_field(chunk, event, "sampledThread");
    struct sample sample = {
        .time = time_of(parser, event),
        .value = value_of(parser, kind, event, count),
        .pid = parser->contents.pid,
        .thread_name = jfr_text(chunk, thread, "javaName") ?: jfr_text(chunk, thread, "osName"),
        .category = CATEGORY_UNKNOWN,
        .sites_unknown = true,
        .class_name =
            jfr_stacks_class(parser->stacks, jfr_field(chunk, event, events[kind].class ?: "")),
        .failed = kind == CPU_TIME && jfr_number(chunk, event, "failed"),
    };
    if (kind == PARK && !parser->labels.class && !is_lock(sample.class_name))
        return true;
    if (measures[reader->profile->measure].has_states)
        sample.state = state_of(parser, jfr_text(chunk, event, "state"));
    if (kind == MONITOR || kind == PARK)
        sample.state = kind == PARK ? JAVA_PARKED : JAVA_BLOCKED;
    sample.cut =
        jfr_stacks_push(parser->stacks, jfr_field(chunk, event, "stackTrace"), reader->path) &&
        !sample.failed;
    if (kind == CALL)
        g_ptr_array_add(reader->path, (void *)jfr_stacks_method(parser->stacks,
                                                                jfr_field(chunk, event, "method")));
    else if (parser->labels.class)
        apply_labels(parser, &sample, &count);
    return reader_add(reader, sample, count, error);
}

static bool read_chunk(struct parser *parser, GError **error)
{
    struct jfr_chunk *chunk = parser->chunk;
    jfr_chunk_find_constants(chunk);
    if (!survey_chunk(chunk, &parser->contents, error))
        return false;
    G_GNUC_UNUSED g_autoptr(JfrStacks) stacks = parser->stacks =
        jfr_stacks_new(parser->reader, chunk);
    parser->labels = (struct jfr_value){0};
    struct jfr_value event;
    for (size_t offset = 0; jfr_next_event(chunk, &offset, &event);) {
        enum kind kind = kind_of(event);
        if (kind == LABELS)
            parser->labels = event;
        if (kind == LOST && g_str_equal(parser->measure, "cpu"))
            parser->lost += (uint32_t)jfr_number(chunk, event, "lostSamples");
        if (g_strcmp0(measure_of(&parser->contents, kind), parser->measure) == 0 &&
            !add_event(parser, kind, event, error))
            return false;
    }
    if (g_str_equal(parser->measure, "cpu") && !(parser->flags & JFR_NO_LOSSES) &&
        (parser->contents.has[LABELS] || parser->contents.has[CPU_TIME]))
        reader_add_lost(parser->reader, 0, 0);
    return !chunk->damaged || fail(error, "it is JFR, but a chunk is damaged");
}

bool jfr_read(struct reader *reader, const char *bytes, size_t size, GError **error)
{
    struct parser parser = {.reader = reader};
    if (!survey(&parser, bytes, size, error))
        return false;
    reader->timed = !reader->profile->lacks_start && !(parser.flags & JFR_NO_TIMES);
    for (size_t offset = 0; offset < size;) {
        g_autoptr(JfrChunk) chunk = parser.chunk =
            jfr_chunk_open(bytes + offset, size - offset, error);
        if (!chunk || !read_chunk(&parser, error))
            return false;
        offset += chunk->size;
    }
    if (parser.lost > 0)
        reader_add_lost_samples(reader, (double)parser.lost);
    return true;
}
