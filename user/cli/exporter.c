// SPDX-License-Identifier: MIT
#include <stdlib.h>

#include "cli/tuning.h"
#include "exporter/exporter.h"
#include "runtime/discover.h"
#include "sources/table.h"

enum {
    MAX_METHOD_SERIES = 100,
    CACHED_ADDRESSES = 8192, /* for each JVM */
    DISK_SIZE = 1 << 30,     /* with the next two: of the history */
    MEMORY_SIZE = 16 << 20,
    LEAST_SIZE = 2 << 20,
};

static const double tick_share = 0.003; /* of one CPU */
static const struct interval default_interval = {.period = 10 * MILLISECOND, .rate = 100};

static bool add_pid(GArray *pids, const char *text, GError **error)
{
    uint64_t number;
    if (!cli_count("--pid", text, 1, INT32_MAX, &number, error))
        return false;
    pid_t pid = (pid_t)number;
    g_autoptr(Jvm) jvm = jvm_describe(pid);
    if (!jvm)
        return fail(error, "--pid: no JVM has pid %d; `jitctl ps` lists them", pid);
    g_array_append_val(pids, pid);
    return true;
}

/* Each --pid may be a list with commas. */
static bool parse_pids(char **texts, GArray *pids, GError **error)
{
    for (char **text = texts; text && *text; text++) {
        g_auto(GStrv) parts = g_strsplit(**text ? *text : ",", ",", -1);
        for (char **part = parts; *part; part++)
            if (!add_pid(pids, *part, error))
                return false;
    }
    return true;
}

static bool check_tuning(bool tune, const struct tuning_flags *flags, bool selects, GError **error)
{
    if (tune && !selects)
        return fail_as(error, ERROR_USAGE,
                       "--tune needs --pid or --match; --match '*' selects every JVM");
    bool has_policy = flags->recompile_count || flags->age_cutoff || flags->batch ||
                      flags->min_overhead || flags->workers || flags->keep ||
                      flags->change.dry_run || flags->change.max_pause;
    return tune || !has_policy ||
           fail_as(error, ERROR_USAGE, "the options for tuning have no effect without --tune");
}

static bool plan_sampling(const char *interval, bool tune, bool metrics_only,
                          struct session_options *sampling, GError **error)
{
    sampling->rate = interval ? RATE_FIXED : tune ? RATE_ASKED : RATE_THRIFTY;
    sampling->profiler = (struct profiler_options){
        .interval = tune ? coordinator_interval : default_interval,
        .detail = metrics_only ? DETAIL_LEAF : DETAIL_STACK,
        .latency = tune ? COORDINATOR_STEP : SECOND, /* a wake-up costs as much as a few samples */
        .cache_size = CACHED_ADDRESSES,
    };
    return interval_parse(interval, &sampling->profiler.interval, error);
}

/* Allocations are sampled all the time only if --event names them. */
#define STEADY_ALLOC_INTERVAL (2 << 20)

static bool choose_measures(const char *event, bool metrics_only, struct profiler_options *options,
                            GError **error)
{
    if (event && metrics_only)
        return fail_as(error, ERROR_USAGE, "--event has no effect with --metrics-only");
    if (!sources_named(metrics_only ? NULL : event ?: "cpu,wall,lock,alloc", &options->measures, error))
        return false;
    options->measures |= MEASURE_BIT(MEASURE_CPU); /* the metrics need it */
    options->alloc_on_demand = true;
    options->alloc_interval = event ? STEADY_ALLOC_INTERVAL : 0;
    options->tick_share = sources_tick(options->measures) ? tick_share : 0;
    return true;
}

struct history_flags {
    char *storage, *retention, *size, *period, *otlp;
};

static void history_flags_clear(struct history_flags *flags)
{
    g_free(flags->storage);
    g_free(flags->retention);
    g_free(flags->size);
    g_free(flags->period);
    g_free(flags->otlp);
}

static bool duration_within(const char *flag, const char *text, nanos least, nanos most,
                            nanos *duration, GError **error)
{
    if (!cli_duration(flag, text, duration, error))
        return false;
    return (*duration >= least && *duration <= most) ||
           fail_as(error, ERROR_USAGE, "%s: '%s' is too %s; the limit is %s", flag, text,
                   *duration < least ? "short" : "long",
                   duration_text(*duration < least ? least : most).text);
}

static bool plan_history(const struct history_flags *flags, struct exporter_options *options,
                         GError **error)
{
    struct history_options *history = &options->history;
    *history = (struct history_options){flags->storage, 7 * 86400 * SECOND,
                                        flags->storage ? DISK_SIZE : MEMORY_SIZE};
    options->period = 10 * SECOND;
    options->otlp = flags->otlp;
    if (flags->storage && !*flags->storage)
        return fail_as(error, ERROR_USAGE, "--storage needs a directory");
    if (flags->otlp && options->metrics_only)
        return fail_as(error, ERROR_USAGE, "--otlp has nothing to push with --metrics-only");
    return duration_within("--retention", flags->retention, SECOND, INT64_MAX, &history->retention,
                           error) &&
           duration_within("--period", flags->period, SECOND, 60 * SECOND, &options->period,
                           error) &&
           cli_bytes("--history-size", flags->size, LEAST_SIZE, &history->size, error);
}

static int run(int argc, char **argv)
{
    g_autofree char *listen = NULL, *interval = NULL, *methods = NULL, *event = NULL;
    g_auto(GStrv) pid_texts = NULL;
    g_auto(GStrv) matches = NULL;
    g_auto(GStrv) hosts = NULL;
    gboolean metrics_only = FALSE, tune = FALSE;
    struct tuning_flags flags = {0};
    __attribute__((cleanup(history_flags_clear))) struct history_flags history = {0};
    // clang-format off
    const GOptionEntry entries[] = {
        {"listen", 0, 0, G_OPTION_ARG_FILENAME, &listen,
         "Where to serve (" DEFAULT_LISTEN ")", "ADDR:PORT"},
        {"allow-host", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &hosts,
         "On loopback, also answer to this name, as a proxy passes it on; may be repeated", "NAME"},
        {"pid", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &pid_texts,
         "Watch only this JVM; may be repeated", "PID"},
        {"match", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &matches,
         "Watch only JVMs with this main class, jar, pod or container; may be repeated", "NAME"},
        {"interval", 'i', 0, G_OPTION_ARG_FILENAME, &interval,
         "CPU time between samples, or a rate for all JVMs (10 to 100/s, by their cost)", "TIME|RATE"},
        {"event", 'e', 0, G_OPTION_ARG_FILENAME, &event,
         "What to profile all the time (cpu,wall,lock; and alloc only on request)", "EVENT,..."},
        {"metrics-only", 0, 0, G_OPTION_ARG_NONE, &metrics_only,
         "Take no stacks: no pprof and no flame graph", NULL},
        {"methods", 0, 0, G_OPTION_ARG_FILENAME, &methods,
         "Add series for each JVM's N hottest methods, up to 100 (0)", "N"},
        {"storage", 0, 0, G_OPTION_ARG_FILENAME, &history.storage,
         "Keep the history in this directory, not in memory", "DIR"},
        {"retention", 0, 0, G_OPTION_ARG_FILENAME, &history.retention,
         "Forget what is older (7d)", "TIME"},
        {"history-size", 0, 0, G_OPTION_ARG_FILENAME, &history.size,
         "Forget the oldest beyond this size (1g with --storage, else 16m)", "BYTES"},
        {"period", 0, 0, G_OPTION_ARG_FILENAME, &history.period,
         "How often to save and to push, from 1s to 1m (10s)", "TIME"},
        {"otlp", 0, 0, G_OPTION_ARG_FILENAME, &history.otlp,
         "Push the profiles to an OpenTelemetry Collector, over HTTP", "URL"},
        {"tune", 0, 0, G_OPTION_ARG_NONE, &tune,
         "Tune the JVMs that --pid or --match select, with the options below", NULL},
        TUNING_OPTIONS(&flags),
        {0},
    };
    // clang-format on

    g_autoptr(GArray) pids = g_array_new(FALSE, FALSE, sizeof(pid_t));
    struct exporter_options options = {.pids = pids};
    struct coordinator_options tuning;
    uint64_t method_count = 0;
    g_autoptr(GError) error = NULL;
    if (!cli_parse(&exporter_command, entries, &argc, &argv, 0, 0, &error) ||
        !check_tuning(tune, &flags, pid_texts || matches, &error) ||
        !tuning_flags_parse(&flags, &tuning, &options.workers, &error) ||
        !plan_sampling(interval, tune, metrics_only, &options.sampling, &error) ||
        !choose_measures(event, metrics_only, &options.sampling.profiler, &error) ||
        !cli_count("--methods", methods, 0, MAX_METHOD_SERIES, &method_count, &error) ||
        !parse_pids(pid_texts, pids, &error))
        return cli_fail(error);

    options.listen = listen ?: DEFAULT_LISTEN;
    options.hosts = hosts;
    options.sampling.optional =
        event ? 0 : options.sampling.profiler.measures & ~MEASURE_BIT(MEASURE_CPU);
    options.metrics_only = metrics_only;
    options.methods = (unsigned)method_count;
    options.matches = matches;
    options.tuning = tune ? &tuning : NULL;
    return plan_history(&history, &options, &error) && exporter_run(&options, &error)
               ? EXIT_SUCCESS
               : cli_fail(error);
}

const struct command exporter_command = {
    .name = "exporter",
    .arguments = "",
    .summary = "Serve metrics, profiles and a history of the host's JVMs",
    .notes = "Addresses and names:\n"
             "  :9470 serves other hosts over IPv4 and IPv6, and 0.0.0.0:9470 over IPv4.\n"
             "  In --match, * is a wildcard for a main class, jar or pod, and '*' selects all.\n"
             "  An --otlp URL without a path gets /v1development/profiles. A user and password\n"
             "    in it are sent as basic authentication. Redirects are not followed.\n\n"
             "Limits:\n"
             "  It watches up to 1,024 JVMs, selected or not.\n"
             "  CPU time is always sampled, and before Linux 6.1 nothing else. With -e, no other\n"
             "    measure is served.\n"
             "  A rate for -i is a cap for all JVMs together. With --tune, each JVM adds the\n"
             "    rate of tune, up to 200 a second in all.\n"
             "  It keeps 24 MB of recent CPU samples, and 8 MB of each other measure. Beyond\n"
             "    that a profile starts later, and states its true length.\n"
             "  The least --history-size is 2m.\n"
             "  A page with over some 40,000 stacks is drawn from a fair part of the samples. A\n"
             "    profile whose stacks would take over 160 MB is refused.\n"
             "  A push is tried six times after 429, 502, 503, 504, a broken connection or 10s\n"
             "    without an answer. It heeds Retry-After. It is dropped after 5m, or when over\n"
             "    8 MB wait.\n",
    .examples = "  jitctl exporter\n"
                "  jitctl exporter --storage /var/lib/jitctl --retention 7d\n"
                "  jitctl exporter --listen :9470 --metrics-only\n"
                "  jitctl exporter --tune --match 'com.shop.*'\n",
    .run = run,
};
