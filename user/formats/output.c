// SPDX-License-Identifier: MIT
/*
 * ## Profiles
 *
 * | `--format` | Extensions | Read it with |
 * |---|---|---|
 * | `summary` | | A terminal |
 * | `html` | `.html`, `.htm` | A browser |
 * | `collapsed` | `.collapsed`, `.folded`, `.txt` | `flamegraph.pl` |
 * | `json` | `.json` | [Scripts](json.md#record-and-report) |
 * | `pprof` | `.pprof`, `.pb.gz`, `.pprof.gz`, `.prof` | `pprof` |
 * | `jfr` | `.jfr` | JDK Mission Control, `jfrconv`, Pyroscope, the JDK's tools |
 *
 * - Without `-o`, the result goes to standard output. pprof and JFR are not written to a terminal.
 * - Collapsed stacks and JSON hold one measure. The others hold several.
 * - JSON and pprof label idle threads, which wait for work or have no Java frame. Collapsed stacks
 *   and JFR keep them too.
 * - `trace` writes each call's duration in place of CPU time, and has [its own
 *   JSON](json.md#trace).
 * - What jitctl adds to a format is at version 2. Earlier versions are read, and later ones
 *   refused. The version is in JSON's `format_version`, the page's data, a comment of pprof, and
 *   JFR's `jitctl.Labels`.
 */
#include "formats/output.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "base/log.h"
#include "base/text.h"
#include "formats/formats.h"
#include "formats/jfr.h"
#include "formats/outfile.h"
#include "formats/outname.h"

enum {
    MAX_JFR_EVENTS = 50 * 1000 * 1000 /* from a saved profile, whose counts can be anything */
};

static const struct format {
    const char *name;
    format_writer *write; /* NULL for JFR */
    const char *extensions[5];
    bool binary, hides_idle;
    bool has_one_measure;
} formats[] = {
    {"summary", summary_write, {NULL}, .hides_idle = true},
    {"html", html_write, {".html", ".htm"}, .hides_idle = true},
    {"collapsed", collapsed_write, {".collapsed", ".folded", ".txt"}, .has_one_measure = true},
    {"pprof", pprof_write, {".pprof", ".pb.gz", ".pprof.gz", ".prof"}, .binary = true},
    {"jfr", NULL, {".jfr"}, .binary = true},
    {"json", stacks_json_write, {".json"}, .has_one_measure = true},
};

struct output {
    const struct format *format;
    measure_set measures;
    enum jfr_event event;
    bool annotate, threads, idle, is_partial;
    char *pattern, *path; /* as given, and with %p and %t filled in */
    pid_t named_pid;
    struct outfile *file;

    /* Of its measures. For JFR they hold only the totals, so that memory stays flat. */
    struct profile *profiles[MEASURE_COUNT];
    struct jfr *jfr;
    GHashTable *facts; /* for JFR, by pid */
    GHashTable *jvms;  /* a set of pids */
    pid_t first_jvm;
    char *subject;                  /* of the first */
    const char *const *tier_titles; /* NULL until a JVM is known, and if its JVMs differ in them */
};

void output_options_clear(struct output_options *options)
{
    g_clear_pointer(&options->path, g_free);
    g_clear_pointer(&options->format, g_free);
    g_clear_pointer(&options->jfr_event, g_free);
}

static bool format_named(const char *name, const struct format **format, GError **error)
{
    for (*format = formats; *format < formats + G_N_ELEMENTS(formats); ++*format)
        if (g_str_equal(name, (*format)->name))
            return true;
    return fail_as(error, ERROR_USAGE, "--format: '%s' is not " FORMAT_NAMES, name);
}

static bool format_of_path(const char *path, const struct format **format, GError **error)
{
    g_autofree char *lower = g_ascii_strdown(path, -1);
    for (*format = formats; *format < formats + G_N_ELEMENTS(formats); ++*format)
        for (const char *const *extension = (*format)->extensions; *extension; extension++)
            if (g_str_has_suffix(lower, *extension))
                return true;
    return fail_as(error, ERROR_USAGE,
                   "the name '%s' does not tell the format; add --format " FORMAT_NAMES, path);
}

static bool choose_format(const struct output_options *options, const struct format **format,
                          GError **error)
{
    if (options->json && options->format && !g_str_equal(options->format, "json"))
        return fail_as(error, ERROR_USAGE, "--json and --format %s disagree; give one of them",
                       options->format);
    if (options->json || options->format)
        return format_named(options->format ?: "json", format, error);
    if (options->path)
        return format_of_path(options->path, format, error);
    return format_named(options->annotate ? "collapsed" : "summary", format, error);
}

static bool choose_event(const struct output_options *options, struct output *output,
                         GError **error)
{
    const char *name = options->jfr_event;
    if (name && output->format->write)
        return fail_as(error, ERROR_USAGE, "--jfr-event is for JFR files; add -o FILE.jfr");
    if (name && !(output->measures & MEASURE_BIT(MEASURE_CPU)))
        return fail_as(error, ERROR_USAGE, "--jfr-event is for -e cpu");
    if (!name)
        output->event = JFR_AS_EXECUTION;
    else if (g_str_equal(name, "cpu-time"))
        output->event = JFR_AS_CPU_TIME;
    else if (g_str_equal(name, "execution-sample"))
        output->event = JFR_AS_RUNNABLE;
    else
        return fail_as(error, ERROR_USAGE, "--jfr-event: '%s' is not cpu-time or execution-sample",
                       name);
    return true;
}

static bool check_measures(const struct output *output, GError **error)
{
    return !output->format->has_one_measure || __builtin_popcount(output->measures) == 1 ||
           fail_as(error, ERROR_USAGE,
                   "%s holds one measure; for several use jfr, pprof, html or summary",
                   output->format->name);
}

struct output *output_open(const struct output_options *options, GError **error)
{
    g_autoptr(Output) output = g_new0(struct output, 1);
    output->measures = options->measures ?: MEASURE_BIT(MEASURE_CPU);
    output->annotate = options->annotate;
    output->idle = options->idle;
    output->threads = options->threads;
    output->facts = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)facts_free);
    output->jvms = g_hash_table_new(NULL, NULL);
    output->is_partial = options->is_partial;
    output->pattern = g_strdup(options->path);
    if (!choose_format(options, &output->format, error) || !choose_event(options, output, error) ||
        !check_measures(output, error) ||
        (!outname_varies(output->pattern) && !output_name(output, 0, 0, error)))
        return NULL;
    return g_steal_pointer(&output);
}

bool output_name(struct output *output, pid_t pid, nanos instant, GError **error)
{
    if (output->file && !outname_varies(output->pattern))
        return true;
    g_clear_pointer(&output->file, outfile_free);
    g_free(output->path);
    output->named_pid = pid;
    output->path = outname_fill(output->pattern, pid, instant);
    if (!(output->file = outfile_open(output->path, error)))
        return false;
    if (output->format->binary && isatty(fileno(outfile_stream(output->file))))
        return fail_as(error, ERROR_USAGE, "%s is not for a terminal; name a file with -o",
                       output->format->name);
    return true;
}

void output_free(struct output *output)
{
    if (!output)
        return;
    outfile_free(output->file);
    for (enum measure i = 0; i < MEASURE_COUNT; i++)
        profile_free(output->profiles[i]);
    jfr_free(output->jfr);
    g_hash_table_unref(output->facts);
    g_hash_table_unref(output->jvms);
    g_free(output->subject);
    g_free(output->pattern);
    g_free(output->path);
    g_free(output);
}

bool output_uses_stdout(const struct output *output)
{
    return output->file && outfile_is_stdout(output->file);
}

bool output_keeps_threads(const struct output *output)
{
    return output->threads || !output->format->write;
}

bool output_shows_idle(const struct output *output)
{
    return output->idle && output->format->hides_idle;
}

void output_start(struct output *output, nanos start)
{
    for (enum measure i = 0; i < MEASURE_COUNT; i++)
        if (output->measures & MEASURE_BIT(i))
            output->profiles[i] = profile_new(i, start, output->threads);
    if (!output->format->write)
        output->jfr = jfr_new(output->measures, output->event, start);
}

void output_describe(struct output *output, struct facts *facts)
{
    output->first_jvm = output->first_jvm ?: facts->pid;
    if (facts->pid == output->first_jvm) {
        output->tier_titles = output->subject ? output->tier_titles : facts->tier_titles;
        g_free(output->subject);
        output->subject = g_strdup_printf("%s (pid %d, Java %s)", facts->main ?: "JVM", facts->pid,
                                          facts->version);
    } else if (output->tier_titles != facts->tier_titles) {
        output->tier_titles = NULL;
    }
    g_hash_table_add(output->jvms, GINT_TO_POINTER(facts->pid));
    if (!output->format->write && facts->started)
        g_hash_table_insert(output->facts, GINT_TO_POINTER(facts->pid), facts);
    else
        facts_free(facts);
}

void output_add(struct output *output, const struct sample *sample)
{
    if (output->jfr) {
        jfr_add(output->jfr, sample);
        totals_add(&output->profiles[sample->measure]->totals, sample);
    } else {
        struct sample shown = *sample;
        shown.idle &= !output_shows_idle(output);
        profile_add(output->profiles[sample->measure], &shown);
    }
}

void output_add_loss(struct output *output, const struct loss *loss)
{
    if (output->jfr && loss->measure == MEASURE_CPU)
        jfr_add_loss(output->jfr, loss);
    profile_add_loss(output->profiles[loss->measure], loss);
}

static gboolean has_gone(void *pid, G_GNUC_UNUSED void *facts, G_GNUC_UNUSED void *unused)
{
    return kill(GPOINTER_TO_INT(pid), 0) != 0 && errno == ESRCH;
}

/* A command may run any number of JVMs, so a chunk tells only of those of its own time. */
static void write_chunk(struct output *output, nanos now, bool last)
{
    g_autoptr(GList) facts = g_hash_table_get_values(output->facts);
    jfr_write_chunk(output->jfr, outfile_stream(output->file), facts, now, last);
    if (g_hash_table_size(output->jvms) > 1)
        g_hash_table_foreach_remove(output->facts, has_gone, NULL);
}

bool output_tick(struct output *output, GError **error)
{
    nanos now = clock_now();
    if (!output->jfr || !jfr_chunk_due(output->jfr, now))
        return true;
    write_chunk(output, now, false);
    return outfile_commit(output->file, error);
}

static char *subject_of(const struct output *output)
{
    size_t jvms = g_hash_table_size(output->jvms);
    return jvms > 1 ? g_strdup_printf("%s and %zu more JVM%s", output->subject, jvms - 1,
                                      text_plural(jvms - 1))
                    : g_strdup(output->subject);
}

static void log_counts(const struct output *output, const struct profile *profile)
{
    g_autofree char *counts = summary_counts(profile);
    if (!output_uses_stdout(output))
        log_info("Wrote %s: %s", output->path, counts);
    else if (output->format->write != summary_write)
        log_info("%s", counts);
}

static bool write_out(struct output *output, const struct profile *const *profiles,
                      const char *subject, GError **error)
{
    struct format_options options = {subject, output->tier_titles, output->annotate,
                                     NULL,    profiles + 1,        output->is_partial};
    if (output->format->write)
        output->format->write(outfile_stream(output->file), profiles[0], &options);
    else
        write_chunk(output, profiles[0]->end, true);
    if (!outfile_commit(output->file, error))
        return false;
    for (; *profiles; profiles++)
        log_counts(output, *profiles);
    return true;
}

bool output_finish(struct output *output, nanos end, GError **error)
{
    const struct profile *used[MEASURE_COUNT + 1] = {0};
    for (size_t i = 0, count = 0; i < MEASURE_COUNT; i++) {
        if (output->profiles[i]) {
            profile_finish(output->profiles[i], end);
            used[count++] = output->profiles[i];
        }
    }
    g_autofree char *subject = subject_of(output);
    return !used[0] || write_out(output, used, subject, error);
}

bool output_next(struct output *output, nanos instant, GError **error)
{
    nanos now = clock_now();
    if (!output_finish(output, now, error))
        return false;
    for (enum measure i = 0; i < MEASURE_COUNT; i++)
        g_clear_pointer(&output->profiles[i], profile_free);
    g_clear_pointer(&output->jfr, jfr_free);
    output_start(output, now);
    return output_name(output, output->named_pid, instant, error);
}

/* Only the events of waits can stand for many samples. */
static void add_as_events(const struct sample *sum, uint64_t count, void *context)
{
    struct output *output = context;
    bool repeats = measures[sum->measure].has_states || measures[sum->measure].has_locks;
    struct sample sample = *sum;
    for (int64_t value = sum->value, left = (int64_t)count; left > 0;) {
        int64_t part = repeats ? MIN(left, INT32_MAX) : 1;
        sample.repeats = (uint32_t)part - 1;
        sample.value = part == left ? value : value / left * part;
        jfr_add(output->jfr, &sample);
        if (jfr_chunk_due(output->jfr, sample.time))
            write_chunk(output, sample.time, false);
        value -= sample.value;
        left -= part;
    }
}

static bool add_events(struct output *output, const struct profile *profile, GError **error)
{
    if (output->event == JFR_AS_CPU_TIME && profile->measure == MEASURE_SAMPLES)
        return fail(error, "--jfr-event cpu-time needs CPU time, and this profile has only counts");
    if (profile->totals.samples > MAX_JFR_EVENTS)
        return fail(error, "JFR takes an event for each sample, and %s are too many; write pprof",
                    count_text(profile->totals.samples).text);
    output->jfr = output->jfr ?: jfr_new(output->measures, output->event, profile->start);
    jfr_note_source(output->jfr, profile);
    profile_each(profile, add_as_events, output);
    if (profile->totals.lost > 0 && profile->measure == MEASURE_CPU)
        jfr_add_loss(output->jfr,
                     &(struct loss){.time = profile->start, .count = profile->totals.lost});
    return true;
}

/* 0 unless there is just one. */
static pid_t pid_of(const struct profile *profile)
{
    pid_t pid = 0;
    for (guint i = 0; i < profile->aggregates->len; i++) {
        const struct aggregate *aggregate = profile->aggregates->pdata[i];
        if (i > 0 && aggregate->pid != pid)
            return 0;
        pid = aggregate->pid;
    }
    return pid;
}

bool output_write(struct output *output, const struct profile *const *profiles, const char *subject,
                  GError **error)
{
    const struct profile *first = profiles[0];
    g_assert(first);
    output->measures = 0;
    for (size_t i = 0; profiles[i]; i++)
        output->measures |= MEASURE_BIT(profiles[i]->measure);
    if (!output_name(output, pid_of(first), first->lacks_start ? clock_now() : first->start, error))
        return false;
    for (size_t i = 0; !output->format->write && profiles[i]; i++)
        if (!add_events(output, profiles[i], error))
            return false;
    return write_out(output, profiles, subject, error);
}
