// SPDX-License-Identifier: MIT
#include <stdlib.h>

#include "base/log.h"
#include "cli/cli.h"
#include "cli/saved.h"
#include "formats/outfile.h"
#include "formats/outname.h"
#include "report/diff.h"

enum {
    EXIT_GREW = 3,
    DEFAULT_ROWS = 20
};

/* So that a share which grew by exactly the limit counts, whatever the rounding. */
static const double rounding = 1e-9;

typedef struct arguments {
    char *path, *format, *fail_over, *rows;
    gboolean json, threads, idle;
    struct saved_options saved;
} Arguments;

static void arguments_clear(struct arguments *arguments)
{
    g_free(arguments->path);
    g_free(arguments->format);
    g_free(arguments->fail_over);
    g_free(arguments->rows);
    saved_options_clear(&arguments->saved);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Arguments, arguments_clear)

static diff_writer *choose_writer(const struct arguments *arguments, GError **error)
{
    static const struct {
        const char *name, *extension;
        diff_writer *write;
    } formats[] = {
        {"summary", ".txt", diff_print},
        {"html", ".html", diff_write_page},
        {"html", ".htm", diff_write_page},
        {"json", ".json", diff_print_json},
    };
    const char *name = arguments->format ?: arguments->json ? "json" : NULL;
    g_autofree char *path = g_ascii_strdown(arguments->path ?: ".txt", -1);
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++)
        if (name ? g_str_equal(name, formats[i].name)
                 : g_str_has_suffix(path, formats[i].extension))
            if (!arguments->json || formats[i].write == diff_print_json)
                return formats[i].write;
    g_set_error(error, JITCTL_ERROR, ERROR_USAGE,
                "a comparison is written in one of the formats html, json and summary; name a file "
                ".html, .json or .txt, or give --format");
    return NULL;
}

static struct profile *load(const struct arguments *arguments, char *path,
                            const struct profile *first, GError **error)
{
    struct read_options reading = {arguments->saved.event, arguments->threads,
                                   .idle = arguments->idle};
    if (first && first->measure != MEASURE_SAMPLES)
        reading.event = measures[first->measure].name;
    g_autoptr(Profile) profile =
        saved_load((char *[]){path, NULL}, reading, &arguments->saved.filter, error);
    if (profile && profile->totals.value == profile->totals.idle_time) {
        g_set_error(error, JITCTL_ERROR, ERROR_FAILED, "%s has no samples to compare%s", path,
                    profile->totals.idle_time ? " but idle ones; add --idle" : "");
        return NULL;
    }
    return g_steal_pointer(&profile);
}

static bool any_grew(const GArray *changes, double limit)
{
    bool grew = false;
    for (guint i = 0; i < changes->len; i++) {
        const struct change *change = &g_array_index(changes, struct change, i);
        double growth = change->after - change->before;
        if (growth < MAX(limit - rounding, rounding))
            continue;
        grew = true;
        log_error("%s grew from %s to %s%s", change->method, share_text(change->before).text,
                  share_text(change->after).text,
                  growth < change->noise
                      ? "; with so few samples that may be chance, so record for longer"
                      : "");
    }
    return grew;
}

static bool compare(const struct arguments *arguments, char **paths, bool *grew, GError **error)
{
    double limit = 0;
    uint64_t rows = DEFAULT_ROWS;
    diff_writer *write = choose_writer(arguments, error);
    if (!write || !cli_share("--fail-over", arguments->fail_over, &limit, error) ||
        !cli_count("--limit", arguments->rows, 0, G_MAXUINT, &rows, error))
        return false;
    g_autofree char *name = outname_fill(arguments->path, 0, clock_now());
    g_autoptr(Outfile) file = outfile_open(name, error);
    g_autoptr(Profile) before = file ? load(arguments, paths[0], NULL, error) : NULL;
    g_autoptr(Profile) after = before ? load(arguments, paths[1], before, error) : NULL;
    if (!after)
        return false;

    g_autoptr(GArray) changes = profiles_compare(before, after);
    struct diff diff = {{before, after}, {paths[0], paths[1]}, changes, rows ?: SIZE_MAX};
    write(outfile_stream(file), &diff);
    if (!outfile_commit(file, error))
        return false;
    if (!outfile_is_stdout(file))
        log_info("Wrote %s", name);
    *grew = arguments->fail_over && any_grew(changes, limit);
    return true;
}

static int run(int argc, char **argv)
{
    g_auto(Arguments) arguments = {0};
    const GOptionEntry options[] = {
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &arguments.path,
         "Write to FILE: a differential flame graph (.html), JSON or the table", "FILE"},
        {"format", 0, 0, G_OPTION_ARG_FILENAME, &arguments.format, "html, json or summary",
         "FORMAT"},
        CLI_JSON_OPTION(&arguments.json),
        {"fail-over", 0, 0, G_OPTION_ARG_FILENAME, &arguments.fail_over,
         "Exit with 3 if a method's own share grew by this many points, such as 5%", "SHARE"},
        {"limit", 'n', 0, G_OPTION_ARG_FILENAME, &arguments.rows,
         "The most rows of the table (20); 0 for all", "COUNT"},
        {"threads", 0, 0, G_OPTION_ARG_NONE, &arguments.threads,
         "One root for each thread in the flame graph", NULL},
        {"idle", 0, 0, G_OPTION_ARG_NONE, &arguments.idle,
         "In profiles of elapsed time, count idle threads too", NULL},
        SAVED_OPTIONS(&arguments.saved),
        {0},
    };
    g_autoptr(GError) error = NULL;
    bool grew = false;
    if (!cli_parse(&diff_command, options, &argc, &argv, 2, 2, &error) ||
        !compare(&arguments, argv + 1, &grew, &error))
        return cli_fail(error);
    return grew ? EXIT_GREW : EXIT_SUCCESS;
}

const struct command diff_command = {
    .name = "diff",
    .arguments = "BEFORE AFTER",
    .summary = "Compare two saved profiles: what grew, and what shrank",
    .notes = "Result:\n"
             "  CHANGE: in points of a method's own share, the part in which it was the leaf.\n"
             "    For wall and lock, the application's innermost method counts.\n"
             "    An interrupt counts for the code that it interrupted.\n"
             "  NOISE: three standard errors of the change, from the numbers of samples\n"
             "  In the flame graph, red frames grew and blue ones shrank.\n\n"
             "Limits:\n"
             "  Those of report.\n\n"
             "Exit status:\n"
             "  3 if --fail-over finds a method that grew.\n",
    .examples = "  jitctl diff old.jfr new.jfr                   a table of the largest changes\n"
                "  jitctl diff old.jfr new.jfr -o diff.html      a differential flame graph\n"
                "  jitctl diff main.pprof branch.pprof --fail-over 5%\n",
    .run = run,
};
