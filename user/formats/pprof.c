// SPDX-License-Identifier: MIT
/*
 * pprof: a gzipped protocol buffer. Messages that follow each other are read as one, so each
 * sample, location, function and string is packed as a Profile of its own when it is first needed.
 *
 * ## pprof
 *
 * | Measure | Sample type | Further labels |
 * |---|---|---|
 * | `cpu` | `samples/count`, `cpu/nanoseconds` | `tier`; `counter_site` (`true` or `unknown`) |
 * | `wall` | `wall/nanoseconds` | `state`, `idle` |
 * | `lock` | `delay/nanoseconds` | `class`, `owner` (one method), `owner_stack` |
 * | `alloc` | `alloc_space/bytes` | `class` |
 * | `call` | `calls/count`, `wall/nanoseconds` | |
 *
 * Samples have the label `pid`, with `--threads` also `thread`, and from the exporter
 * `service_name`. Frames have lines, and inlined ones are marked. A frame's mapping is its tier or
 * kind, as in `[tier 3]`. The counts of failed and lost samples are in the profile's comment.
 */
#define ZLIB_CONST

#include <string.h>
#include <zlib.h>

#include "base/text.h"
#include "formats/formats.h"
#include "pprof.pb-c.h"
#include "profile/code_owner.h"

enum {
    MAX_LABELS = 10,
    BATCH_SIZE = 16384
};

const char *const pprof_mappings[STYLE_COUNT] = {
    "[interpreter]",
    "[tier 1]",
    "[tier 2]",
    "[tier 3]",
    "[tier 4]",
    [STYLE_STUB] = "[stub]",
    [STYLE_NATIVE] = "[native]",
    [STYLE_KERNEL] = "[kernel]",
    [STYLE_MARK] = "[mark]",
    [STYLE_COMPILED] = "[compiled]",
    [STYLE_JAVA] = "java",
};

struct writer {
    ProtobufCBuffer buffer; /* first, for append */
    FILE *stream;
    /* One measure has a column for its count and one for its value. Several have one each. */
    size_t measure_count, column;
    const struct measure_spec *measure;
    z_stream gzip;
    GByteArray *batch;
    GHashTable *strings, *functions, *locations; /* each to its number */
    GHashTable *roots;                           /* a frame -> a stack of it alone */
    bool has_mapping[STYLE_COUNT];
    GArray *path; /* a sample's location ids */
};

static void compress_batch(struct writer *writer, int flush)
{
    uint8_t out[BATCH_SIZE];
    writer->gzip.next_in = writer->batch->data;
    writer->gzip.avail_in = writer->batch->len;
    do {
        writer->gzip.next_out = out;
        writer->gzip.avail_out = sizeof out;
        deflate(&writer->gzip, flush);
        fwrite(out, 1, sizeof out - writer->gzip.avail_out, writer->stream);
    } while (writer->gzip.avail_out == 0);
    g_byte_array_set_size(writer->batch, 0);
}

static void append(ProtobufCBuffer *buffer, size_t size, const uint8_t *bytes)
{
    struct writer *writer = (struct writer *)buffer;
    g_byte_array_append(writer->batch, bytes, (guint)size);
    if (writer->batch->len >= BATCH_SIZE)
        compress_batch(writer, Z_NO_FLUSH);
}

/* Writes a Profile that holds nothing but `item`, in the repeated field `field`. */
#define EMIT(writer, field, item)                                                                  \
    do {                                                                                           \
        Pprof__Profile part = PPROF__PROFILE__INIT;                                                \
        __typeof__(*part.field) only = (item);                                                     \
        part.n_##field = 1;                                                                        \
        part.field = &only;                                                                        \
        pprof__profile__pack_to_buffer(&part, &(writer)->buffer);                                  \
    } while (0)

/* Numbers start at 1, so 0 means that the key is new. */
static uint64_t number_of(GHashTable *table, const void *key)
{
    return GPOINTER_TO_SIZE(g_hash_table_lookup(table, key));
}

static uint64_t number_anew(GHashTable *table, const void *key)
{
    size_t number = g_hash_table_size(table) + 1;
    g_hash_table_insert(table, (void *)key, GSIZE_TO_POINTER(number));
    return number;
}

/* pprof prints its strings on a terminal as they are. */
static int64_t string_index(struct writer *writer, const char *text)
{
    if (!text || !*text)
        return 0;
    uint64_t index = number_of(writer->strings, text);
    if (!index) {
        index = number_anew(writer->strings, g_strdup(text));
        g_autofree char *printable = text_printable(text);
        EMIT(writer, string_table, printable);
    }
    return (int64_t)index;
}

static guint function_hash(gconstpointer frame)
{
    return g_direct_hash(((const struct frame *)frame)->name);
}

/* The kernel and a library may each have a function of one name. */
static gboolean function_equal(gconstpointer left, gconstpointer right)
{
    const struct frame *a = left, *b = right;
    return a->name == b->name && a->file == b->file;
}

static uint64_t function_id(struct writer *writer, const struct frame *frame)
{
    uint64_t id = number_of(writer->functions, frame);
    if (id)
        return id;
    Pprof__Function function = PPROF__FUNCTION__INIT;
    function.id = number_anew(writer->functions, frame);
    function.name = string_index(writer, frame->name);
    function.filename = string_index(writer, frame->file);
    EMIT(writer, function, &function);
    return function.id;
}

/* A mapping that has everything keeps pprof from looking for a binary. */
static uint64_t mapping_id(struct writer *writer, struct frame frame)
{
    frame.inlined = false;
    enum style style = style_of(&frame);
    Pprof__Mapping mapping = PPROF__MAPPING__INIT;
    mapping.id = style + 1;
    if (!writer->has_mapping[style]) {
        writer->has_mapping[style] = true;
        mapping.filename = string_index(writer, pprof_mappings[style]);
        mapping.has_functions = mapping.has_filenames = true;
        mapping.has_line_numbers = mapping.has_inline_frames = true;
        EMIT(writer, mapping, &mapping);
    }
    return mapping.id;
}

/* A location is a run of inlined frames and the frame that holds them. */
static const struct stack *next_in_location(const struct stack *stack)
{
    bool goes_on =
        stack->frame->inlined && stack->caller && stack->caller->frame->kind == FRAME_JAVA;
    return goes_on ? stack->caller : NULL;
}

static guint location_hash(gconstpointer key)
{
    guint hash = 0;
    for (const struct stack *at = key; at; at = next_in_location(at))
        hash = hash * 31 + g_direct_hash(at->frame);
    return hash;
}

static gboolean location_equal(gconstpointer left, gconstpointer right)
{
    const struct stack *a = left, *b = right;
    while (a && b && a->frame == b->frame) {
        a = next_in_location(a);
        b = next_in_location(b);
    }
    return !a && !b;
}

static uint64_t location_id(struct writer *writer, const struct stack *stack)
{
    uint64_t id = number_of(writer->locations, stack);
    if (id)
        return id;
    Pprof__Location location = PPROF__LOCATION__INIT;
    location.mapping_id = mapping_id(writer, *stack->frame);
    g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(g_free);
    for (const struct stack *at = stack; at; at = next_in_location(at)) {
        Pprof__Line line = PPROF__LINE__INIT;
        line.function_id = function_id(writer, at->frame);
        line.line = at->frame->line;
        g_ptr_array_add(lines, g_memdup2(&line, sizeof line));
    }
    location.id = number_anew(writer->locations, stack);
    location.n_line = lines->len;
    location.line = (Pprof__Line **)lines->pdata;
    EMIT(writer, location, &location);
    return location.id;
}

static void find_path(struct writer *writer, const struct stack *stack)
{
    g_array_set_size(writer->path, 0);
    for (; stack; stack = stack->caller) {
        uint64_t id = location_id(writer, stack);
        g_array_append_val(writer->path, id);
        while (next_in_location(stack))
            stack = stack->caller;
    }
}

static void add_root(struct writer *writer, const struct frame *root)
{
    struct stack *stack = g_hash_table_lookup(writer->roots, root);
    if (!stack) {
        stack = g_memdup2(&(struct stack){.frame = root}, sizeof *stack);
        g_hash_table_insert(writer->roots, (void *)root, stack);
    }
    uint64_t id = location_id(writer, stack);
    g_array_append_val(writer->path, id);
}

/* The names from the root, between semicolons; or NULL. */
static char *names_of(const struct stack *stack)
{
    GString *names = g_string_new(NULL);
    for (const struct stack *at = stack; at; at = at->caller)
        g_string_prepend(g_string_prepend(names, at == stack ? "" : ";"), at->frame->name);
    return g_string_free(names, !stack);
}

static void write_sample(struct writer *writer, const struct aggregate *aggregate,
                         GHashTable *services)
{
    g_autofree char *pid = aggregate->pid ? g_strdup_printf("%d", aggregate->pid) : NULL;
    g_autofree char *owner_stack = names_of(aggregate->owner);
    const char *in_site = aggregate->in_counter_site ? "true" : NULL;
    const struct measure_spec *measure = writer->measure;
    bool ran =
        aggregate->state == JAVA_UNKNOWN ? !measure->has_states : aggregate->state == JAVA_RUNNING;
    const char *const texts[MAX_LABELS][2] = {
        {"pid", pid},
        {"service_name",
         services ? g_hash_table_lookup(services, GINT_TO_POINTER(aggregate->pid)) : NULL},
        {"thread", aggregate->thread_name},
        {"tier", ran ? category_name(aggregate->category) : NULL},
        {"state", measure->has_states ? java_state_name(aggregate->state) : NULL},
        {"idle", aggregate->idle ? "true" : NULL},
        {"class", aggregate->class_name},
        {"owner", aggregate->owner ? stack_own_method(aggregate->owner)->name : NULL},
        {"owner_stack", owner_stack},
        {"counter_site", aggregate->sites_unknown ? "unknown" : in_site},
    };
    Pprof__Label labels[MAX_LABELS], *used[MAX_LABELS];
    Pprof__Sample sample = PPROF__SAMPLE__INIT;
    sample.label = used;
    for (size_t i = 0; i < MAX_LABELS; i++) {
        pprof__label__init(&labels[i]);
        labels[i].key = string_index(writer, texts[i][0]);
        labels[i].str = string_index(writer, texts[i][1]);
        if (labels[i].str)
            used[sample.n_label++] = &labels[i];
    }

    find_path(writer, aggregate->stack);
    if (origin_root(aggregate->origin))
        add_root(writer, origin_root(aggregate->origin));
    bool counts = writer->measure_count == 1;
    int64_t values[MEASURE_COUNT] = {counts ? (int64_t)aggregate->count : 0};
    values[writer->column + counts] = aggregate->value;
    sample.n_value = writer->measure_count + (counts && measure->pprof_value);
    sample.value = values;
    sample.n_location_id = writer->path->len;
    sample.location_id = (uint64_t *)writer->path->data;
    EMIT(writer, sample, &sample);
}

static Pprof__ValueType value_type(struct writer *writer, const char *type, const char *unit)
{
    Pprof__ValueType value = PPROF__VALUE_TYPE__INIT;
    value.type = string_index(writer, type);
    value.unit = string_index(writer, unit);
    return value;
}

static void write_head(struct writer *writer, const struct profile *profile,
                       const struct format_options *options)
{
    EMIT(writer, string_table, (char *)"");
    mapping_id(writer, style_model(STYLE_JAVA)); /* pprof shows the first as the program */

    Pprof__ValueType count = value_type(writer, measures[profile->measure].pprof_count, "count");
    Pprof__ValueType values[MEASURE_COUNT], *types[MEASURE_COUNT + 1] = {&count};
    int64_t comments[MEASURE_COUNT + 1];
    size_t used = 0;
    for (const struct profile *each; (each = format_profile(profile, options, used)); used++) {
        values[used] = value_type(writer, measures[each->measure].pprof_value,
                                  measures[each->measure].in_bytes ? "bytes" : "nanoseconds");
        types[used + 1] = &values[used];
        g_autofree char *counts = summary_counts(each);
        comments[used] = string_index(writer, counts);
    }
    writer->measure_count = used;
    g_autofree char *version = g_strdup_printf("jitctl format %d", FORMAT_VERSION);
    comments[used] = string_index(writer, version);
    bool has_values = measures[profile->measure].pprof_value != NULL;
    const struct totals *totals = &profile->totals;

    Pprof__Profile head = PPROF__PROFILE__INIT;
    head.n_sample_type = used > 1 ? used : 1 + (size_t)has_values;
    head.sample_type = used > 1 ? types + 1 : types;
    head.period_type = has_values ? &values[0] : &count;
    head.period = totals->samples ? totals->value / (int64_t)totals->samples : 1;
    head.time_nanos = profile->lacks_start ? 0 : clock_to_epoch(profile->start);
    head.duration_nanos = profile->end - profile->start;
    head.n_comment = used + 1;
    head.comment = comments;
    pprof__profile__pack_to_buffer(&head, &writer->buffer);
}

void pprof_write(FILE *stream, const struct profile *profile, const struct format_options *options)
{
    g_autoptr(GByteArray) batch = g_byte_array_new();
    g_autoptr(GHashTable) strings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) functions = g_hash_table_new(function_hash, function_equal);
    g_autoptr(GHashTable) locations = g_hash_table_new(location_hash, location_equal);
    g_autoptr(GHashTable) roots = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GArray) path = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    struct writer writer = {
        .buffer.append = append,
        .stream = stream,
        .batch = batch,
        .strings = strings,
        .functions = functions,
        .locations = locations,
        .roots = roots,
        .path = path,
    };
    const int gzip_window = MAX_WBITS + 16, memory_level = 8;
    if (deflateInit2(&writer.gzip, Z_BEST_SPEED, Z_DEFLATED, gzip_window, memory_level,
                     Z_DEFAULT_STRATEGY) != Z_OK)
        g_error("out of memory");

    write_head(&writer, profile, options);
    for (; writer.column < writer.measure_count; writer.column++) {
        const struct profile *each = format_profile(profile, options, writer.column);
        writer.measure = &measures[each->measure];
        for (guint i = 0; i < each->aggregates->len; i++)
            write_sample(&writer, each->aggregates->pdata[i], options->services);
    }
    compress_batch(&writer, Z_FINISH);
    deflateEnd(&writer.gzip);
}
