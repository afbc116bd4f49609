// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/interrupt.h"
#include "base/log.h"
#include "base/privilege.h"
#include "cli/cli.h"
#include "cli/select.h"
#include "formats/outfile.h"
#include "formats/output.h"
#include "report/calls.h"
#include "runtime/facts.h"

#define DEFAULT_LATENCY (10 * MILLISECOND)

static const double DEFAULT_OVERHEAD = 0.05, LEAST_OVERHEAD = 0.001;

typedef struct arguments {
    char *latency, *duration, *overhead;
    gboolean stacks, summary;
    struct output_options output;
} Arguments;

static void arguments_clear(struct arguments *arguments)
{
    g_free(arguments->latency);
    g_free(arguments->duration);
    g_free(arguments->overhead);
    output_options_clear(&arguments->output);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Arguments, arguments_clear)

/* Where the calls go. Standard output has one kind of result, and a file may have another. */
typedef struct sinks {
    bool text, whole_stacks, json;
    struct outfile *json_file;
    struct output *profile;
} Sinks;

static void sinks_clear(struct sinks *sinks)
{
    outfile_free(sinks->json_file);
    output_free(sinks->profile);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Sinks, sinks_clear)

static bool is_json(const struct output_options *options)
{
    if (options->format || !options->path)
        return g_strcmp0(options->format, "json") == 0;
    g_autofree char *path = g_ascii_strdown(options->path, -1);
    return g_str_has_suffix(path, ".json") || g_str_has_suffix(path, ".jsonl");
}

static bool open_sinks(const struct arguments *arguments, struct sinks *sinks, GError **error)
{
    struct output_options options = arguments->output;
    options.measures = MEASURE_BIT(MEASURE_CALL);
    options.json = false;
    bool stdout_taken = false;
    if (is_json(&options)) {
        if (!(sinks->json_file = outfile_open(options.path, error)))
            return false;
        stdout_taken = outfile_is_stdout(sinks->json_file);
    } else if (options.path || options.format) {
        if (!(sinks->profile = output_open(&options, error)))
            return false;
        stdout_taken = output_uses_stdout(sinks->profile);
        if (stdout_taken && arguments->output.json)
            return fail_as(error, ERROR_USAGE,
                           "--json and --format both want standard output; add -o FILE");
    }
    sinks->json = arguments->output.json && !stdout_taken;
    sinks->text = !arguments->output.json && !stdout_taken;
    sinks->whole_stacks = arguments->stacks;
    return true;
}

static void on_call(const struct slow_call *call, void *context)
{
    const struct sinks *sinks = context;
    if (sinks->text)
        call_print(stdout, call, sinks->whole_stacks);
    if (sinks->json)
        call_print_json(stdout, call);
    if (sinks->json_file)
        call_print_json(outfile_stream(sinks->json_file), call);
    if (sinks->profile)
        output_add(sinks->profile, &call->sample);
}

/* An exit of the target ends the watch as Ctrl-C does. */
static bool follow_calls(struct tracer *tracer, nanos duration, struct sinks *sinks, GError **error)
{
    g_autoptr(GError) cause = NULL;
    nanos end = duration ? clock_now() + duration : INT64_MAX;
    while (!interrupt_requested() && clock_now() < end &&
           tracer_step(tracer, on_call, sinks, &cause) &&
           (!sinks->profile || output_tick(sinks->profile, &cause))) {
    }
    if (cause && !error_is(cause, ERROR_GONE)) {
        g_propagate_error(error, g_steal_pointer(&cause));
        return false;
    }
    if (cause)
        log_info("Ending: %s.", cause->message);
    return true;
}

static bool never_watched(const struct trace_totals *totals, GError **error)
{
    const struct obstacle *obstacle = &totals->obstacle;
    const char *reason = *obstacle->reason ? obstacle->reason : "it had no compiled body";
    if (totals->without_exit)
        reason = "its body has no exit that jitctl recognises";
    return fail(error, "%s was never watched, as %s; %s", totals->method->name, reason,
                obstacle->bars_all ? "`jitctl record` shows where the time goes"
                                   : "trace a caller of it that is compiled");
}

static bool finish(const struct trace_totals *totals, bool summary, struct sinks *sinks,
                   GError **error)
{
    if (!file_reader_gone(STDOUT_FILENO))
        calls_print_totals(sinks->text ? stdout : stderr, totals);
    if (summary && sinks->json)
        calls_print_totals_json(stdout, totals);
    if (summary && sinks->json_file)
        calls_print_totals_json(outfile_stream(sinks->json_file), totals);
    fflush(stdout);

    if (totals->watched == 0 && totals->counts.entered == 0)
        return never_watched(totals, error);
    return (!sinks->json_file || outfile_commit(sinks->json_file, error)) &&
           (!sinks->profile || output_finish(sinks->profile, clock_now(), error));
}

static bool trace(const struct arguments *arguments, const char *jvm, const char *pattern,
                  GError **error)
{
    struct tracer_options options = {DEFAULT_LATENCY, DEFAULT_OVERHEAD};
    nanos duration = 0;
    if (!cli_duration("--latency", arguments->latency, &options.threshold, error) ||
        !cli_watch_time(arguments->duration, &duration, error) ||
        !cli_share("--max-overhead", arguments->overhead, &options.max_overhead, error))
        return false;
    if (options.max_overhead < LEAST_OVERHEAD)
        return fail_as(error, ERROR_USAGE, "--max-overhead must be 0.1%% or more");

    g_auto(Sinks) sinks = {0};
    g_autoptr(Runtime) runtime =
        open_sinks(arguments, &sinks, error) ? select_jvm(jvm, error) : NULL;
    g_autoptr(TracedMethod) method = runtime ? traced_method_choose(runtime, pattern, error) : NULL;
    if (!method ||
        (sinks.profile && !output_name(sinks.profile, runtime->target->pid, clock_now(), error)))
        return false;
    if (sinks.profile) {
        output_describe(sinks.profile, runtime_facts(runtime));
        output_start(sinks.profile, clock_now());
    }

    interrupt_catch();
    g_autoptr(Tracer) tracer = tracer_open(method, &options, error);
    if (!tracer)
        return false;
    privilege_drop(PRIVILEGE_LOAD | (arguments->output.path ? 0 : PRIVILEGE_OUTPUT));
    bool watched = follow_calls(tracer, duration, &sinks, error);
    struct trace_totals totals;
    tracer_finish(tracer, on_call, &sinks, &totals);
    return finish(&totals, arguments->summary, &sinks, watched ? error : NULL) && watched;
}

static int run(int argc, char **argv)
{
    g_auto(Arguments) arguments = {0};
    const GOptionEntry options[] = {
        {"latency", 0, 0, G_OPTION_ARG_FILENAME, &arguments.latency,
         "Report calls that take this long or longer (10ms); 0 reports all", "TIME"},
        {"duration", 'd', 0, G_OPTION_ARG_FILENAME, &arguments.duration,
         "How long to watch (until Ctrl-C)", "TIME"},
        {"max-overhead", 0, 0, G_OPTION_ARG_FILENAME, &arguments.overhead,
         "Back off when watching costs the JVM more than this (5%)", "SHARE"},
        {"stacks", 0, 0, G_OPTION_ARG_NONE, &arguments.stacks, "Print each call's whole stack",
         NULL},
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &arguments.output.path,
         "Also write the calls to FILE, in the format of its extension", "FILE"},
        {"format", 0, 0, G_OPTION_ARG_FILENAME, &arguments.output.format,
         "jfr, json, html, collapsed or pprof", "FORMAT"},
        CLI_JSON_OPTION(&arguments.output.json),
        {"summary", 0, 0, G_OPTION_ARG_NONE, &arguments.summary,
         "End the JSON lines with one for all calls together", NULL},
        {0},
    };
    g_autoptr(GError) error = NULL;
    if (!cli_parse(&trace_command, options, &argc, &argv, 2, 2, &error) ||
        !trace(&arguments, argv[1], argv[2], &error))
        return cli_fail(error);
    return EXIT_SUCCESS;
}

const struct command trace_command = {
    .name = "trace",
    .arguments = "[PID] METHOD",
    .summary = "Report each slow call of one method, with its thread, start and stack",
    .notes = "Method:\n"
             "  It must match one loaded method, so add the parameters of an overloaded one. A\n"
             "    script's method has the name that record shows. Quote a name with a $.\n\n"
             "Limits:\n"
             "  The least --max-overhead is 0.1%, and 100% switches the limit off. It applies\n"
             "    after a first 20ms. Copying the stacks of waits may take 1% more. Beyond that,\n"
             "    only a wait that lasts until jitctl looks has a place.\n"
             "  Percentiles cover all timed calls, to within 2%.\n"
             "  A call keeps its 64 longest waits, and shows those of a tenth of its time.\n"
             "  Of a busy method, a call is reported if it may have reached --latency and surely\n"
             "    took 80% of it.\n"
             "  Each breakpoint takes an open file for each CPU, or for each thread.\n\n"
             "Exit status:\n"
             "  1 if the method was never watched.\n",
    .examples = "  jitctl trace 1234 com.shop.Cart.total --latency 5ms\n"
                "  jitctl trace 1234 'Cart.total(int)' --latency 0 -d 10 --json\n"
                "  jitctl trace 1234 Cart.total -o slow.jfr\n",
    .run = run,
};
