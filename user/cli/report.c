// SPDX-License-Identifier: MIT
#include <limits.h>
#include <stdlib.h>

#include "base/text.h"
#include "cli/cli.h"
#include "cli/saved.h"
#include "formats/output.h"

static char *title_of(char *const *paths, size_t count)
{
    g_autofree char *first =
        g_path_get_basename(g_str_equal(paths[0], "-") ? "standard input" : paths[0]);
    return count == 1 ? g_steal_pointer(&first)
                      : g_strdup_printf("%s and %zu more file%s", first, count - 1,
                                        text_plural(count - 1));
}

/* One for each of the events, or one of the files' first if there are none. */
static bool load(GPtrArray *profiles, char *const *paths, char *const *events,
                 const struct output *output, const struct filter_options *filter, GError **error)
{
    do {
        struct read_options reading = {*events, output_keeps_threads(output),
                                       .idle = output_shows_idle(output)};
        struct profile *profile = saved_load(paths, reading, filter, error);
        if (!profile)
            return false;
        g_ptr_array_add(profiles, profile);
        if (*events && (events[1] || profiles->len > 1) && profile->measure == MEASURE_SAMPLES)
            return fail(error,
                        "its %s events are bare counts, which go with no others; give -e one event",
                        *events);
    } while (*events && *++events);
    return true;
}

static bool measures_of(char *const *events, measure_set *set, GError **error)
{
    for (enum measure measure; *events; events++) {
        if (!saved_check_event(*events, error) || !measure_named(*events, &measure))
            return false;
        if (*set & MEASURE_BIT(measure))
            return fail_as(error, ERROR_USAGE, "--event: '%s' is given twice", *events);
        *set |= MEASURE_BIT(measure);
    }
    return true;
}

static bool report(int argc, char **argv, GError **error)
{
    __attribute__((cleanup(output_options_clear))) struct output_options chosen = {.is_partial =
                                                                                       true};
    g_auto(SavedOptions) saved = {0};
    const GOptionEntry options[] = {OUTPUT_OPTIONS(&chosen), SAVED_OPTIONS(&saved), {0}};
    if (!cli_parse(&report_command, options, &argc, &argv, 1, INT_MAX, error))
        return false;
    g_auto(GStrv) events = g_strsplit(saved.event ?: "", ",", -1);
    g_autoptr(Output) output =
        measures_of(events, &chosen.measures, error) ? output_open(&chosen, error) : NULL;
    g_autoptr(GPtrArray) profiles = g_ptr_array_new_with_free_func((GDestroyNotify)profile_free);
    if (!output || !load(profiles, argv + 1, events, output, &saved.filter, error))
        return false;
    g_ptr_array_add(profiles, NULL);
    g_autofree char *title = title_of(argv + 1, (size_t)argc - 1);
    return output_write(output, (const struct profile *const *)profiles->pdata, title, error);
}

static int run(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;
    return report(argc, argv, &error) ? EXIT_SUCCESS : cli_fail(error);
}

const struct command report_command = {
    .name = "report",
    .arguments = "FILE...",
    .summary = "Merge, filter and convert saved profiles, also those of other tools",
    .notes = "Input:\n"
             "  A file's content tells its format, and it may be gzipped. - is standard input.\n"
             "  Without -e it reads the first of cpu, wall, lock, alloc and call that a file\n"
             "    has. Different measures are not added up.\n"
             "  -e takes several, with commas, for an output that can hold them.\n"
             "  With a filter, shares are of what was kept.\n\n"
             "Limits:\n"
             "  A file may unpack to 1 GB, and a stack may have 65,536 frames.\n"
             "  A gzip file may unpack to 8 MB plus 300 times its size. If you trust a denser\n"
             "    one, unpack it yourself.\n"
             "  It writes at most 50 million samples as JFR.\n",
    .examples = "  jitctl report cpu.jfr                          a summary\n"
                "  jitctl report cpu-*.jfr -o night.html          one flame graph of them all\n"
                "  jitctl report cpu.jfr -I 'Cart.*' --thread 'http-*'\n"
                "  jitctl report -e lock jdk.jfr -o lock.pprof    one kind of event, converted\n",
    .run = run,
};
