// SPDX-License-Identifier: MIT
#include "report/counters.h"

#include <stdlib.h>

#include "base/interrupt.h"
#include "base/log.h"
#include "base/privilege.h"
#include "cli/cli.h"
#include "cli/select.h"
#include "observe/session.h"
#include "runtime/sites.h"

enum {
    DEFAULT_METHODS = 30
};

struct options {
    nanos duration;
    uint64_t limit; /* 0 for none */
    gboolean json;
};

static bool parse_options(int *argc, char ***argv, struct options *options, GError **error)
{
    g_autofree char *duration = NULL, *limit = NULL;
    const GOptionEntry entries[] = {
        {"duration", 'd', 0, G_OPTION_ARG_FILENAME, &duration, "How long to measure rates (1s)",
         "TIME"},
        {"limit", 'n', 0, G_OPTION_ARG_FILENAME, &limit,
         "Show the N busiest methods, or all with 0 (30; in JSON all)", "N"},
        CLI_JSON_OPTION(&options->json),
        G_OPTION_ENTRY_NULL,
    };
    if (!cli_parse(&counters_command, entries, argc, argv, 1, G_MAXINT, error))
        return false;
    options->duration = SECOND;
    options->limit = options->json ? 0 : DEFAULT_METHODS;
    return cli_watch_time(duration, &options->duration, error) &&
           cli_count("--limit", limit, 0, G_MAXINT, &options->limit, error);
}

static bool watch(struct counters *counters, nanos duration, GError **error)
{
    log_debug("watching %u methods", counters->methods->len);
    nanos end = clock_now() + duration;
    for (bool more = true; more;) {
        more = session_run(NULL, RATES_PERIOD, end);
        if (!rates_sweep(counters->rates, error))
            return false;
    }
    return true;
}

static void print(const struct counters *counters, const struct options *options)
{
    size_t limit = options->limit ?: SIZE_MAX;
    if (options->json)
        counters_print_json(counters, limit, stdout);
    else if (counters->choice.patterns)
        counters_print_details(counters, limit, stdout);
    else
        counters_print_overview(counters, limit, stdout);
}

static bool show(const char *jvm, struct patterns *patterns, const struct options *options,
                 GError **error)
{
    g_autoptr(Runtime) runtime = select_jvm(jvm, error);
    if (!runtime)
        return false;
    interrupt_catch();
    g_autoptr(Sweeper) sweeper = sweeper_open();
    privilege_drop(PRIVILEGE_LOAD);
    g_autoptr(Counters) counters = counters_start(
        runtime, sweeper, (struct counters_choice){.patterns = patterns, .most = options->limit},
        error);
    if (!counters)
        return false;

    g_autoptr(GError) cause = NULL;
    if (!watch(counters, options->duration, &cause) && !error_is(cause, ERROR_GONE)) {
        g_propagate_error(error, g_steal_pointer(&cause));
        return false;
    }
    if (!counters_read(counters, NULL))
        log_warning("JVM %d exited; the counts are from the start of the watch",
                    runtime->target->pid);
    const char *why_few = runtime_why_no_counters(runtime);
    if (why_few)
        log_info("no compiled code counts anything: %s", why_few);
    print(counters, options);
    return true;
}

static int run(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;
    struct options options = {0};
    if (!parse_options(&argc, &argv, &options, &error))
        return cli_fail(error);
    g_autoptr(Patterns) patterns = argc > 2 ? patterns_parse(argv + 2, &error) : NULL;
    return !error && show(argv[1], patterns, &options, &error) ? EXIT_SUCCESS : cli_fail(error);
}

const struct command counters_command = {
    .name = "counters",
    .arguments = "[PID] [METHOD...]",
    .summary = "Show the JIT's own profile: calls, loops, branches, receiver types",
    .notes = "Why a method is FROZEN:\n"
             "  optimised: it runs in tier 4, or its loop does\n"
             "  no counters: it was compiled in tier 1, or is native\n"
             "  patched: patch or tune switched its counters off\n\n"
             "A method's profile:\n"
             "  if: javac usually inverts the condition, so \"taken\" tends to skip the body\n"
             "  switch: the keys are hash codes for strings, and small numbers for enums\n"
             "  call: the first two receiver types (-XX:TypeProfileWidth), and \"other types\"\n"
             "  cast, instanceof, array store: JDK 8 to 21 count failures but not further types;\n"
             "    JDK 25 does the opposite\n"
             "  traps: totals by reason stop at 255; by line, the VM keeps only some reasons\n\n"
             "Limits:\n"
             "  A method that is only interpreted, or only inlined, has tier 0.\n"
             "  Totals wrap at 2^29 on JDK 8 and 11, and at 2^31 later. + marks one that may\n"
             "    have. Rates are not affected.\n"
             "  It follows at most 1,048,576 counts at a time.\n",
    .examples = "  jitctl counters 4242               the busiest methods\n"
                "  jitctl counters 4242 Cart.total    its branches and calls, by source line\n"
                "  jitctl counters 4242 'com.shop.*' -d 10 --json\n",
    .run = run,
};
