// SPDX-License-Identifier: MIT
#include "formats/read/reader.h"

#include <math.h>
#include <string.h>

#include "formats/formats.h"

#define MAX_SUM (INT64_C(1) << 60)
#define LATEST (4000000000 * SECOND)
#define LONGEST (SECOND * 3600 * 24 * 3660)

/* A few bytes can name a deep stack again and again, so the file's size limits the work. */
enum {
    WORK_ALLOWED = 32 << 20,
    WORK_A_BYTE = 512 /* frames visited, and bytes of the profile */
};

struct reader_state {
    GHashTable *frames; /* a set, with one reference to each */
    GRegex *java_name;
    size_t work, max_work;
    nanos epoch_offset;
    bool any_thread, any_sample, any_dropped, lacks_values;
};

struct reader *reader_new(const struct read_options *options, size_t size)
{
    struct reader *reader = g_new0(struct reader, 1);
    reader->options = options;
    reader->profile = profile_new(MEASURE_CPU, 0, options->by_thread);
    reader->profile->lacks_start = reader->profile->lacks_losses = true;
    reader->path = g_ptr_array_new();
    reader->owner = g_ptr_array_new();
    reader->state = g_new0(struct reader_state, 1);
    reader->state->frames = g_hash_table_new_full(NULL, NULL, frame_unref, NULL);
    reader->state->max_work = WORK_ALLOWED + WORK_A_BYTE * size;
    reader->state->epoch_offset = clock_to_epoch(0);
    /* A package, a class with a capital or a $, perhaps a hidden class's suffix, and a method. */
    reader->state->java_name =
        g_regex_new("^(?=[^A-Z$]*+[A-Z$].*\\.)(?!.*\\.(so|cold|exe|dll)\\b(\\.|$))(?!.*\\..*/\\D)"
                    "[\\w$/.+\\x80-\\xff-]+\\.[^\\d./:][^./:]*$",
                    G_REGEX_RAW, 0, NULL);
    return reader;
}

void reader_free(struct reader *reader)
{
    profile_free(reader->profile);
    g_ptr_array_unref(reader->path);
    g_ptr_array_unref(reader->owner);
    g_hash_table_unref(reader->state->frames);
    g_regex_unref(reader->state->java_name);
    g_free(reader->state);
    g_free(reader);
}

void reader_note_measure(struct reader *reader, const char *name)
{
    enum measure measure;
    if (reader->options->held && measure_named(name, &measure))
        *reader->options->held |= MEASURE_BIT(measure);
}

bool reader_set_measure(struct reader *reader, const char *name, GError **error)
{
    enum measure measure;
    const char *wanted = reader->options->event;
    if (!measure_named(name, &measure))
        return fail(error, "it measures '%.40s', which this jitctl does not know", name ?: "");
    if (wanted && measure != MEASURE_SAMPLES && !g_str_equal(name, wanted))
        return fail(error, "it measures %s, not %s", name, wanted);
    reader->profile->measure = measure;
    return true;
}

bool reader_check_version(int64_t version, GError **error)
{
    return version <= FORMAT_VERSION ||
           fail(error,
                "it is in version %" G_GINT64_FORMAT " of jitctl's format, and this jitctl "
                "reads up to %d; upgrade it",
                version, FORMAT_VERSION);
}

nanos reader_instant(const struct reader *reader, nanos since_epoch)
{
    return since_epoch - reader->state->epoch_offset;
}

void reader_set_period(struct reader *reader, nanos start, nanos duration)
{
    reader->profile->lacks_start = start <= 0 || start > LATEST;
    start = reader->profile->lacks_start ? 0 : reader_instant(reader, start);
    duration = duration > 0 && duration < LONGEST ? duration : 0;
    profile_set_period(reader->profile, start, start + duration);
}

/* The slices count what the filter has dropped too, so they are then of no use. */
void reader_add_slice(struct reader *reader, nanos time, const struct totals *slice)
{
    struct profile *profile = reader->profile;
    if (!reader->state->any_dropped)
        profile_add_slice(profile, profile->start + CLAMP(time, 0, LONGEST), slice);
}

void reader_add_lost(struct reader *reader, int64_t count, int64_t value)
{
    struct totals *totals = &reader->profile->totals;
    reader->profile->lacks_losses = false;
    totals_add_loss(
        totals, &(struct loss){.count = (uint64_t)CLAMP(count, 0, MAX_SUM - (int64_t)totals->lost),
                               .value = CLAMP(value, 0, MAX_SUM - totals->lost_value)});
}

void reader_add_lost_samples(struct reader *reader, double count)
{
    double number = MIN(count, (double)MAX_SUM);
    const struct totals *totals = &reader->profile->totals;
    double mean = (double)totals->value / (double)MAX(totals->samples, 1);
    reader_add_lost(reader, (int64_t)number, (int64_t)MIN(number * mean, (double)MAX_SUM));
}

int64_t reader_value(const struct reader *reader, double number)
{
    number *= measure_is_time(reader->profile->measure) ? (double)SECOND : 1;
    return number >= 0 && number < (double)MAX_SUM ? llround(number) : -1;
}

const struct frame *reader_frame(struct reader *reader, struct frame model)
{
    g_autofree char *name = g_strndup(model.name, strnlen(model.name, MAX_NAME));
    g_autofree char *file =
        model.file ? g_strndup(model.file, strnlen(model.file, MAX_NAME)) : NULL;
    model.name = name;
    model.file = file;
    reader->state->work += strlen(name) + strlen(file ?: "") + strlen(model.signature ?: "");
    const struct frame *frame = frame_intern(&model);
    if (g_hash_table_contains(reader->state->frames, frame))
        frame_unref((void *)frame);
    else
        g_hash_table_add(reader->state->frames, (void *)frame);
    return frame;
}

bool is_code_without_symbol(const char *name)
{
    const char *suffix = g_strrstr(name, ".so");
    bool is_library = suffix && g_str_equal(suffix + strspn(suffix + 3, ".0123456789") + 3, "]");
    return is_library || g_str_equal(name, "[vdso]") || g_str_equal(name, "[unknown]");
}

static bool is_mark(const char *name)
{
    return *name == '[' && strchr(name, ']') && !is_code_without_symbol(name);
}

const struct frame *reader_guess_frame(struct reader *reader, struct frame model, bool is_java)
{
    g_autofree char *name = g_strndup(model.name, strnlen(model.name, MAX_NAME));
    if (is_java || g_regex_match(reader->state->java_name, name, 0, NULL)) {
        model.name = g_strdelimit(name, "/", '.');
        model.kind = FRAME_JAVA;
        return reader_frame(reader, model);
    }
    return reader_frame(reader, (struct frame){.name = name,
                                               .file = model.file,
                                               .line = model.line,
                                               .kind = is_mark(name) ? FRAME_MARK : FRAME_NATIVE});
}

bool reader_has_room(const struct reader *reader)
{
    return reader->state->work + profile_size(reader->profile) <= reader->state->max_work;
}

static guint id_hash(gconstpointer id)
{
    return (guint)(GPOINTER_TO_SIZE(id) * UINT64_C(0x9e3779b97f4a7c15) >> 32);
}

GHashTable *table_by_id(GDestroyNotify free_value)
{
    return g_hash_table_new_full(id_hash, NULL, NULL, free_value);
}

/* Without a Java frame, it may as well be the collector's or a compiler's thread. */
enum category reader_category(const struct reader *reader)
{
    enum category outside = CATEGORY_UNKNOWN;
    for (guint i = reader->path->len; i-- > 0;) {
        const struct frame *frame = reader->path->pdata[i];
        if (frame->kind == FRAME_JAVA && frame->tier > CATEGORY_TIER4)
            break;
        if (frame->kind == FRAME_JAVA)
            return outside == CATEGORY_UNKNOWN ? (enum category)frame->tier : outside;
        if (outside == CATEGORY_UNKNOWN && frame->kind == FRAME_KERNEL)
            outside = CATEGORY_KERNEL;
        if (outside == CATEGORY_UNKNOWN && frame->kind == FRAME_NATIVE)
            outside = CATEGORY_NATIVE;
    }
    return CATEGORY_UNKNOWN;
}

enum category category_named(const char *name)
{
    enum category category = 0;
    while (category < CATEGORY_UNKNOWN && g_strcmp0(name, category_name(category)) != 0)
        category++;
    return category;
}

enum java_state state_named(const char *name)
{
    for (enum java_state state = 0; state < JAVA_STATE_COUNT; state++)
        if (g_strcmp0(name, java_state_name(state)) == 0)
            return state;
    return JAVA_UNKNOWN;
}

static bool is_named(const GPtrArray *path, guint index, const char *name)
{
    return index < path->len && g_str_equal(((struct frame *)path->pdata[index])->name, name);
}

static bool starts_with_process(const struct reader *reader)
{
    const GPtrArray *path = reader->path;
    const struct frame *first = path->len > 1 ? path->pdata[0] : NULL;
    if (!first || first->kind != FRAME_MARK || !g_str_has_suffix(first->name, "]"))
        return false;
    return reader->guesses_marks ? strstr(first->name, " (pid ") != NULL
                                 : !is_named(path, 0, "[failed]") && !is_named(path, 0, "[cut]") &&
                                       !is_named(path, 0, "[native frames]");
}

/* Turns the path around, from `first` on and without the mark of a failed or cut stack. */
static void set_frames(struct sample *sample, GPtrArray *path, guint first)
{
    if (is_named(path, first, "[failed]") || is_named(path, first, "[cut]")) {
        sample->cut = is_named(path, first++, "[cut]");
        sample->failed = !sample->cut;
    }
    sample->depth = path->len - first;
    sample->failed |= sample->depth == 0 && !sample->cut;
    for (guint low = first, high = path->len; low + 1 < high; low++) {
        void *frame = path->pdata[low];
        path->pdata[low] = path->pdata[--high];
        path->pdata[high] = frame;
    }
    sample->frames = sample->depth ? (const struct frame *const *)path->pdata + first : NULL;
}

static bool check_limits(struct reader *reader, const struct sample *sample, int64_t count,
                         GError **error)
{
    struct reader_state *state = reader->state;
    const struct totals *totals = &reader->profile->totals;
    if (count < 0 || sample->value < 0)
        return fail(error, "it has a value that is negative or out of range");
    if (count > MAX_SUM - (int64_t)totals->samples || sample->value > MAX_SUM - totals->value)
        return fail(error, "its values are too large to add up");
    if (MAX(reader->path->len, reader->owner->len) > MAX_FRAMES)
        return fail(error, "it has a stack of more than %d frames", MAX_FRAMES);
    state->work += reader->path->len + reader->owner->len + strlen(sample->thread_name) +
                   strlen(sample->class_name ?: "");
    return reader_has_room(reader) ||
           fail(error, "its stacks are far more than a profile of its size can hold");
}

static void count_sample(struct reader *reader, struct sample *sample, int64_t count)
{
    struct filter *filter = reader->options->filter;
    if (filter && !filter_keeps(filter, sample, (uint64_t)count)) {
        reader->state->any_dropped = true;
    } else if (reader->timed && count <= UINT32_MAX) {
        sample->time = CLAMP(sample->time, reader->profile->start, reader->profile->end);
        sample->repeats = (uint32_t)count - 1;
        nanos end = reader->profile->end;
        profile_add(reader->profile, sample);
        reader->profile->end = end;
    } else {
        profile_add_many(reader->profile, sample, (uint64_t)count);
    }
}

bool reader_add(struct reader *reader, struct sample sample, int64_t count, GError **error)
{
    struct reader_state *state = reader->state;
    state->any_thread |= sample.thread_name != NULL;
    state->any_sample |= count > 0;
    state->lacks_values |= sample.value == 0 && count > 0;
    sample.thread_name = sample.thread_name ?: "unknown";
    sample.value = sample.value ?: count;
    sample.measure = reader->profile->measure;
    sample.idle &= !reader->options->idle;
    if (!check_limits(reader, &sample, count, error))
        return false;

    if (starts_with_process(reader))
        sample.origin = profile_origin(reader->profile, reader->path->pdata[0]);
    set_frames(&sample, reader->path, sample.origin != NULL);
    struct sample owner = {0};
    set_frames(&owner, reader->owner, 0);
    sample.owner = reader->owner->len > 0 ? &owner : NULL;
    if (count > 0)
        count_sample(reader, &sample, count);
    g_ptr_array_set_size(reader->path, 0);
    g_ptr_array_set_size(reader->owner, 0);
    return true;
}

struct profile *reader_finish(struct reader *reader, GError **error)
{
    const struct reader_state *state = reader->state;
    const struct filter *filter = reader->options->filter;
    if (filter && filter_needs_threads(filter) && state->any_sample && !state->any_thread) {
        g_set_error(error, JITCTL_ERROR, ERROR_FAILED,
                    "it names no threads for --thread to choose from; record with --threads, or "
                    "as JFR");
        return NULL;
    }
    if (reader->timed)
        profile_finish(reader->profile, reader->profile->end);
    if (state->lacks_values)
        profile_forget_values(reader->profile);
    return g_steal_pointer(&reader->profile);
}
