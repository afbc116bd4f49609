// SPDX-License-Identifier: MIT
#include "report/threads.h"

#include <stdlib.h>

#include "base/log.h"
#include "cli/cli.h"
#include "cli/select.h"
#include "observe/dump.h"
#include "observe/dump_running.h"

static const struct {
    const char *name;
    void (*print)(const struct dump *dump, FILE *out);
} formats[] = {
    {"text", threads_print_text},
    {"json", threads_print_json},
    {"jstack", threads_print_jstack},
};

struct options {
    nanos window;
    void (*print)(const struct dump *dump, FILE *out);
    gboolean no_virtual, no_sampling;
};

static bool choose_format(const char *name, bool json, struct options *options, GError **error)
{
    if (json && name && !g_str_equal(name, "json"))
        return fail_as(error, ERROR_USAGE, "--json and --format=%s exclude each other", name);
    name = name ?: json ? "json" : "text";
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++)
        if (g_str_equal(name, formats[i].name))
            options->print = formats[i].print;
    return options->print ||
           fail_as(error, ERROR_USAGE, "--format: '%s' is not text, json or jstack", name);
}

static bool parse_options(int *argc, char ***argv, struct options *options, GError **error)
{
    g_autofree char *duration = NULL, *format = NULL;
    gboolean json = false;
    const GOptionEntry entries[] = {
        {"duration", 'd', 0, G_OPTION_ARG_FILENAME, &duration,
         "How long to measure CPU use before the dump (200ms)", "TIME"},
        {"format", 0, 0, G_OPTION_ARG_FILENAME, &format, "text, json or jstack (text)", "FORMAT"},
        {"no-virtual", 0, 0, G_OPTION_ARG_NONE, &options->no_virtual,
         "Leave out the virtual threads that have no carrier", NULL},
        {"no-sampling", 0, 0, G_OPTION_ARG_NONE, &options->no_sampling,
         "Load no BPF program, and so leave the stacks of running threads unknown", NULL},
        CLI_JSON_OPTION(&json),
        G_OPTION_ENTRY_NULL,
    };
    options->window = 200 * MILLISECOND;
    return cli_parse(&threads_command, entries, argc, argv, 1, 1, error) &&
           cli_watch_time(duration, &options->window, error) &&
           choose_format(format, json, options, error);
}

static bool show(const char *jvm, const struct options *options, GError **error)
{
    g_autoptr(Runtime) runtime = select_jvm(jvm, error);
    nanos end = clock_now() + options->window;
    g_autoptr(Dumper) dumper = runtime ? dumper_open(runtime, error) : NULL;
    if (!dumper)
        return false;
    clock_sleep(MAX(end - clock_now(), 0));
    g_autoptr(Dump) dump =
        dumper_take(dumper, &(struct dump_options){.no_unmounted = options->no_virtual}, error);
    if (!dump)
        return false;

    g_autoptr(GError) cause = NULL;
    if (!options->no_sampling && !dump_sample_running(dump, &cause))
        log_info("the stacks of running threads are unknown: %s", cause->message);
    if (runtime->ops->threads->lacks)
        log_warning("%s", runtime->ops->threads->lacks);
    else if (dump->lacks_virtual && !options->no_virtual)
        log_warning("some virtual threads may be missing: the JVM keeps no list of them "
                    "(jdk.trackAllThreads), or moved them meanwhile");
    options->print(dump, stdout);
    return true;
}

static int run(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;
    struct options options = {0};
    return parse_options(&argc, &argv, &options, &error) && show(argv[1], &options, &error)
               ? EXIT_SUCCESS
               : cli_fail(error);
}

const struct command threads_command = {
    .name = "threads",
    .arguments = "[PID]",
    .summary = "Dump the threads, with their locks and deadlocks, without stopping any",
    .notes = "What pins a virtual thread:\n"
             "  monitor: it waits in or for synchronized, or in Object.wait; up to JDK 23\n"
             "  native-frame: it waits in Java code that native code has called\n"
             "  class: it waits in or for a static initialiser\n"
             "  system-call: it waits in the kernel, as for a file\n\n"
             "Limits:\n"
             "  A stack has at most 8,192 frames. The VM's own threads are left out.\n"
             "  The jstack format lists only contended locks, after their owner's last frame.\n"
             "  Of the virtual threads, diagnose reads 20,000 and the exporter 2,000.\n",
    .examples =
        "  jitctl threads 4242                    deadlocks, then threads grouped by stack\n"
        "  jitctl threads 4242 --format jstack    for a thread-dump analyser\n"
        "  jitctl threads 4242 -d 5 --json        with CPU use over five seconds\n",
    .run = run,
};
