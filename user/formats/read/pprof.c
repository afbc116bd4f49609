// SPDX-License-Identifier: MIT
/* pprof, from any tool. jitctl's own files give each frame's kind and tier as its mapping. */
#include <string.h>

#include "formats/formats.h"
#include "formats/read/counts_line.h"
#include "formats/read/reader.h"
#include "formats/tree.h"
#include "pprof.pb-c.h"

/* Two bytes can ask protobuf-c for a whole message, so it gets a budget. */
enum {
    MEMORY_ALLOWED = 16 << 20,
    MEMORY_A_BYTE = 40,
    MEMORY_AN_ALLOCATION = 16
};

enum {
    MAX_COMMENTS = 10000
};

/* Types of samples beside those in `measures`, as other tools call them. */
static const char *const aliases[][2] = {
    {"itimer", "cpu"},
    {"cpu-time", "cpu"},
    {"wall-time", "wall"},
    {"locks", "lock"},
    {"space", "alloc"},
    {"allocations", "alloc"},
    {"alloc_in_new_tlab_bytes", "alloc"},
};

static const struct {
    const char *name, *of;
    int64_t scale;
} units[] = {
    {"nanoseconds", "seconds", 1},
    {"microseconds", "seconds", MICROSECOND},
    {"milliseconds", "seconds", MILLISECOND},
    {"seconds", "seconds", SECOND},
    {"bytes", "bytes", 1},
};

struct parser {
    struct reader *reader;
    const Pprof__Profile *file;
    GHashTable *mappings, *functions, *locations; /* by id */
    GHashTable *frames;                           /* of each location so far, the outermost first */
    ssize_t count_column, value_column;           /* or -1 */
    int64_t scale;
    double period; /* the value of one sample, where there are no counts; or 0 */
    double carry;  /* the part of a sample that rounding has left over */
    bool is_own, damaged;
};

static void *allocate(void *budget, size_t size)
{
    size_t *left = budget;
    if (size + MEMORY_AN_ALLOCATION > *left)
        return *left = 0, NULL;
    *left -= size + MEMORY_AN_ALLOCATION;
    return g_malloc(MAX(size, 1));
}

static void release(G_GNUC_UNUSED void *budget, void *memory)
{
    g_free(memory);
}

static const char *text(struct parser *parser, int64_t index)
{
    bool exists = index >= 0 && (uint64_t)index < parser->file->n_string_table;
    parser->damaged |= !exists;
    return exists ? parser->file->string_table[index] : "";
}

static const char *measure_of(const char *type, const char *count_type)
{
    const char *found = NULL;
    for (enum measure i = 0; i < MEASURE_COUNT; i++) {
        bool counts_fit = g_strcmp0(count_type, measures[i].pprof_count) == 0;
        if (g_strcmp0(type, measures[i].pprof_value) == 0 && (counts_fit || i != MEASURE_CALL))
            found = found ?: measures[i].name;
    }
    for (size_t i = 0; !found && i < G_N_ELEMENTS(aliases); i++)
        found = g_str_equal(type, aliases[i][0]) ? aliases[i][1] : NULL;
    return found;
}

static int64_t scale_of(const char *unit, const char *name)
{
    enum measure measure;
    for (size_t i = 0; measure_named(name, &measure) && i < G_N_ELEMENTS(units); i++)
        if (g_str_equal(unit, units[i].name) && g_str_equal(units[i].of, measures[measure].unit))
            return units[i].scale;
    return 0;
}

/* A column of values goes with the last column of counts before it. */
static bool choose_columns(struct parser *parser, GError **error)
{
    const char *wanted = parser->reader->options->event, *count_type = NULL, *chosen = NULL;
    ssize_t counts = -1;
    for (size_t i = 0; i < parser->file->n_sample_type; i++) {
        const char *type = text(parser, parser->file->sample_type[i]->type);
        const char *unit = text(parser, parser->file->sample_type[i]->unit);
        const char *measure = measure_of(type, count_type);
        int64_t scale = scale_of(unit, measure);
        if (g_str_equal(unit, "count") || g_str_equal(unit, "samples")) {
            counts = (ssize_t)i;
            count_type = type;
        }
        if (scale)
            reader_note_measure(parser->reader, measure);
        if (scale &&
            (!chosen || (g_strcmp0(wanted, measure) == 0 && !g_str_equal(chosen, measure)))) {
            chosen = measure;
            parser->value_column = (ssize_t)i;
            parser->count_column = counts;
            parser->scale = scale;
        }
    }
    parser->count_column = chosen ? parser->count_column : counts;
    if (chosen || count_type)
        return reader_set_measure(parser->reader, chosen ?: "samples", error);
    return fail(error, "it is pprof of '%.40s', which jitctl does not read",
                text(parser, parser->file->sample_type[0]->type));
}

static const struct frame *frame_of(struct parser *parser, const Pprof__Line *line, bool inlined,
                                    const char *mapping)
{
    const Pprof__Function *function =
        g_hash_table_lookup(parser->functions, GSIZE_TO_POINTER(line->function_id));
    parser->damaged |= !function;
    enum style style = 0;
    while (style < STYLE_COUNT && g_strcmp0(pprof_mappings[style], mapping) != 0)
        style++;
    bool guessed = style == STYLE_COUNT || style == STYLE_JAVA;
    struct frame model = style_model(guessed ? inlined ? STYLE_COMPILED : STYLE_JAVA : style);
    model.name = function ? text(parser, function->name) : "";
    model.name = *model.name ? model.name : "[unknown]";
    model.file = function && function->filename ? text(parser, function->filename) : NULL;
    model.line = (uint32_t)CLAMP(line->line, 0, INT32_MAX);
    model.lacks_bci = true;
    model.inlined = inlined && model.kind == FRAME_JAVA;
    return guessed ? reader_guess_frame(parser->reader, model, false)
                   : reader_frame(parser->reader, model);
}

static GPtrArray *frames_of(struct parser *parser, const Pprof__Location *location)
{
    const Pprof__Mapping *mapping =
        g_hash_table_lookup(parser->mappings, GSIZE_TO_POINTER(location->mapping_id));
    const char *file = mapping ? text(parser, mapping->filename) : "";
    GPtrArray *frames = g_ptr_array_new();
    for (size_t i = location->n_line; i-- > 0 && reader_has_room(parser->reader);)
        g_ptr_array_add(frames, (void *)frame_of(parser, location->line[i], frames->len > 0, file));
    if (location->n_line == 0) {
        g_autofree char *start = g_strndup(file, strnlen(file, MAX_NAME));
        g_autofree char *library = g_path_get_basename(*start ? start : "unknown");
        g_autofree char *name = g_strdup_printf(*library == '[' ? "%s" : "[%s]", library);
        struct frame model = {.name = name, .kind = FRAME_NATIVE};
        g_ptr_array_add(frames, (void *)reader_frame(parser->reader, model));
    }
    return frames;
}

static void push_location(struct parser *parser, uint64_t id)
{
    void *key = GSIZE_TO_POINTER(id);
    GPtrArray *frames = g_hash_table_lookup(parser->frames, key);
    const Pprof__Location *location = frames ? NULL : g_hash_table_lookup(parser->locations, key);
    if (location) {
        frames = frames_of(parser, location);
        g_hash_table_insert(parser->frames, key, frames);
    }
    parser->damaged |= !frames;
    if (frames)
        g_ptr_array_extend(parser->reader->path, frames, NULL, NULL);
}

static void read_owner(struct reader *reader, const char *names)
{
    g_auto(GStrv) parts = g_strsplit(names, ";", MAX_FRAMES);
    g_ptr_array_set_size(reader->owner, 0);
    for (char **name = parts; *name; name++) {
        struct frame model = {.name = *name, .tier = FRAME_TIER_UNKNOWN};
        g_ptr_array_add(reader->owner, (void *)reader_guess_frame(reader, model, false));
    }
}

static void read_label(struct parser *parser, const Pprof__Label *label, struct sample *sample)
{
    const char *key = text(parser, label->key), *value = text(parser, label->str);
    if (!*value)
        return;
    if (g_strv_contains((const char *[]){"thread", "thread_name", "thread name", NULL}, key)) {
        sample->thread_name = value;
    } else if (g_str_equal(key, "pid")) {
        sample->pid = (pid_t)g_ascii_strtoll(value, NULL, 10);
    } else if (g_str_equal(key, "tier")) {
        sample->category = category_named(value);
    } else if (g_str_equal(key, "counter_site")) {
        sample->in_counter_site = g_str_equal(value, "true");
        sample->sites_unknown = !sample->in_counter_site;
    } else if (g_str_equal(key, "state")) {
        sample->state = state_named(value);
    } else if (g_str_equal(key, "idle")) {
        sample->idle = g_str_equal(value, "true");
    } else if (g_str_equal(key, "class")) {
        sample->class_name = value;
    } else if (g_str_equal(key, "owner_stack")) {
        read_owner(parser->reader, value);
    }
}

/* jitctl's period is the mean of samples that differ, so only with the carry do they add up. */
static int64_t count_for(struct parser *parser, int64_t value)
{
    double exact = MIN((double)value / parser->period + parser->carry, 1e18);
    int64_t count = (int64_t)MAX(exact + 0.5, 1);
    parser->carry = parser->is_own ? exact - (double)count : 0;
    return count;
}

static bool add_sample(struct parser *parser, const Pprof__Sample *saved, GError **error)
{
    struct reader *reader = parser->reader;
    struct sample sample = {.category = CATEGORY_UNKNOWN, .sites_unknown = !parser->is_own};
    for (size_t i = saved->n_location_id; i-- > 0 && reader->path->len <= MAX_FRAMES;)
        push_location(parser, saved->location_id[i]);
    for (size_t i = 0; i < saved->n_label && reader_has_room(reader); i++)
        read_label(parser, saved->label[i], &sample);
    if (parser->damaged || saved->n_value != parser->file->n_sample_type)
        return fail(error, "it is pprof, but cut short or damaged: a sample lacks a part");

    int64_t count = parser->count_column >= 0 ? saved->value[parser->count_column] : 0;
    if (parser->value_column >= 0) {
        if (__builtin_mul_overflow(saved->value[parser->value_column], parser->scale,
                                   &sample.value))
            sample.value = -1;
        if (parser->count_column < 0 && parser->period >= 1 && sample.value > 0)
            count = count_for(parser, saved->value[parser->value_column]);
        count = sample.value ? count ?: 1 : 0;
    }
    return reader_add(reader, sample, count, error);
}

/* jitctl's comments give its version, and for each measure the samples and the lost ones. pprof
 * keeps those of all the profiles that it has merged. */
static bool read_comments(struct parser *parser, struct counts_line *sum, GError **error)
{
    const char *const prefix = "jitctl format ";
    for (size_t i = 0; i < MIN(parser->file->n_comment, MAX_COMMENTS); i++) {
        const char *comment = text(parser, parser->file->comment[i]);
        if (g_str_has_prefix(comment, prefix) &&
            !reader_check_version(g_ascii_strtoll(comment + strlen(prefix), NULL, 10), error))
            return false;
        struct counts_line line;
        if (counts_line_parse(comment, strnlen(comment, MAX_NAME), parser->reader->profile->measure,
                              &line)) {
            sum->samples += line.samples;
            sum->lost += line.lost;
            sum->has_lost |= line.has_lost;
        }
    }
    return true;
}

static double period_of(const struct parser *parser, double samples)
{
    double sum = 0;
    for (size_t i = 0; parser->value_column >= 0 && i < parser->file->n_sample; i++)
        if ((size_t)parser->value_column < parser->file->sample[i]->n_value)
            sum += (double)parser->file->sample[i]->value[parser->value_column];
    return samples > 0 ? sum / samples : (double)parser->file->period;
}

#define INDEX(table, items, count)                                                                 \
    for (size_t i = 0; i < (count); i++)                                                           \
    g_hash_table_insert(table, GSIZE_TO_POINTER((items)[i]->id), (items)[i])

static bool read_file(struct reader *reader, const Pprof__Profile *file, GError **error)
{
    g_autoptr(GHashTable) mappings = table_by_id(NULL), functions = table_by_id(NULL);
    g_autoptr(GHashTable) locations = table_by_id(NULL);
    g_autoptr(GHashTable) frames = table_by_id((GDestroyNotify)g_ptr_array_unref);
    INDEX(mappings, file->mapping, file->n_mapping);
    INDEX(functions, file->function, file->n_function);
    INDEX(locations, file->location, file->n_location);
    struct parser parser = {reader,    file,   mappings,           functions,
                            locations, frames, .count_column = -1, .value_column = -1};
    reader_set_period(reader, file->time_nanos, file->duration_nanos);
    struct counts_line counts = {0};
    if (!choose_columns(&parser, error) || !read_comments(&parser, &counts, error))
        return false;
    parser.period = period_of(&parser, counts.samples);
    parser.is_own = counts.samples > 0;
    reader->guesses_marks = !parser.is_own;
    for (size_t i = 0; i < file->n_sample; i++)
        if (!add_sample(&parser, file->sample[i], error))
            return false;
    if (counts.has_lost)
        reader_add_lost_samples(reader, counts.lost);
    return true;
}

bool pprof_read(struct reader *reader, const char *bytes, size_t size, GError **error)
{
    size_t budget = MEMORY_ALLOWED + MIN(MEMORY_A_BYTE * size, 2 * (size_t)G_MAXINT);
    ProtobufCAllocator allocator = {allocate, release, &budget};
    Pprof__Profile *file = pprof__profile__unpack(&allocator, size, (const uint8_t *)bytes);
    bool done = false;
    if (file && file->n_sample_type > 0 && file->n_string_table > 0 && !*file->string_table[0])
        done = read_file(reader, file, error);
    else if (budget == 0)
        done = fail(error, "as pprof it would take far more memory than a profile of its size");
    else
        done = fail(error, "it is cut short, or no profile in a format that jitctl reads "
                           "(" READ_FORMATS ")");
    pprof__profile__free_unpacked(file, &allocator);
    return done;
}
