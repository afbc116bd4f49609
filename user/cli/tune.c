// SPDX-License-Identifier: MIT
#include <malloc.h>
#include <stdlib.h>

#include "base/interrupt.h"
#include "base/log.h"
#include "base/privilege.h"
#include "cli/select.h"
#include "cli/tuning.h"
#include "observe/session.h"
#include "report/tuning.h"
#include "runtime/sites.h"

struct tune_arguments {
    struct coordinator_options options;
    unsigned workers;
    nanos duration; /* 0 for no end */
    gboolean json;
};

static bool parse(int *argc, char ***argv, struct tune_arguments *arguments, GError **error)
{
    struct tuning_flags flags = {0};
    g_autofree char *duration = NULL;
    const GOptionEntry options[] = {
        {"duration", 'd', 0, G_OPTION_ARG_FILENAME, &duration, "How long (until Ctrl-C)", "TIME"},
        TUNING_OPTIONS(&flags),
        CLI_JSON_OPTION(&arguments->json),
        {0},
    };
    return cli_parse(&tune_command, options, argc, argv, 1, 1, error) &&
           tuning_flags_parse(&flags, &arguments->options, &arguments->workers, error) &&
           cli_watch_time(duration, &arguments->duration, error);
}

static void on_event(const struct event *event, void *context)
{
    const struct tune_arguments *arguments = context;
    tuning_print_event(stdout, event, arguments->options.patcher.dry_run, arguments->json);
}

static void on_sample(const struct observation *observation, void *coordinator)
{
    coordinator_observe(coordinator, observation);
}

static void greet(const struct runtime *runtime, const struct coordinator *coordinator,
                  const struct coordinator_options *options)
{
    const char *ending = options->patcher.dry_run ? "nothing will be changed"
                         : options->keep          ? "what it switches off stays off"
                                                  : "it restores everything when it ends";
    log_info("Tuning JVM %d (%s). Ctrl-C ends it; %s.", runtime->target->pid, runtime->main,
             ending);
    uint64_t off = coordinator_totals(coordinator).bodies_off;
    if (off)
        log_info("Taking over the bodies that are off already: %lu.", off);
    if (runtime_why_no_counters(runtime))
        say_nothing_counts(runtime, "tune");
}

static bool run_and_finish(struct session *session, struct coordinator *coordinator, int *asked,
                           const struct tune_arguments *arguments, GError **error)
{
    g_autoptr(GError) ended = NULL;
    nanos start = clock_now(), end = arguments->duration ? start + arguments->duration : INT64_MAX;
    while (!interrupt_requested() && clock_now() < end && coordinator_step(coordinator, &ended)) {
        session_ask_rate(session, asked, coordinator_rate(coordinator));
        session_run(session, COORDINATOR_STEP, end);
    }
    bool finished = coordinator_finish(coordinator, error);
    if (error_is(ended, ERROR_GONE))
        log_info("The JVM has exited.");

    struct tuning_totals totals = coordinator_totals(coordinator);
    /* Standard output stays one kind of JSON line. */
    tuning_print_summary(arguments->json ? stderr : stdout, &totals, clock_now() - start,
                         &arguments->options, arguments->json);
    return finished && (!ended || error_is(ended, ERROR_GONE) || fail(error, "%s", ended->message));
}

/* libbpf reads the kernel's types, some 6 MB, anew for each program. Keeping the freed memory for
 * the second spares thousands of page faults, whose time a busy JVM would lose. */
static void keep_freed_memory(void)
{
    mallopt(M_MMAP_THRESHOLD, 8 << 20);
    mallopt(M_TRIM_THRESHOLD, 16 << 20);
}

static bool tune(const struct runtime *runtime, struct tune_arguments *arguments, GError **error)
{
    arguments->options.on_event = on_event;
    arguments->options.context = arguments;
    interrupt_catch();
    keep_freed_memory();

    g_autoptr(Dispatcher) dispatcher = dispatcher_new(arguments->workers, error);
    g_autoptr(Sweeper) sweeper = sweeper_open();
    g_autoptr(Coordinator) coordinator =
        dispatcher ? coordinator_open(runtime, sweeper, dispatcher, &arguments->options, error)
                   : NULL;
    const struct session_options sampling = {
        {.interval = coordinator_interval, .detail = DETAIL_BODY, .latency = COORDINATOR_STEP},
        RATE_ASKED,
        .handlers = {on_sample, NULL, coordinator}};
    g_autoptr(Session) session = coordinator ? session_open(&sampling, error) : NULL;
    if (!session)
        return false;
    int asked = 0;
    session_ask_rate(session, &asked, coordinator_rate(coordinator));
    if (!session_add(session, runtime, NULL, error))
        return false;
    privilege_drop(PRIVILEGE_LOAD);
    malloc_trim(0);
    greet(runtime, coordinator, &arguments->options);
    return run_and_finish(session, coordinator, &asked, arguments, error);
}

static int run(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;
    struct tune_arguments arguments = {0};
    if (!parse(&argc, &argv, &arguments, &error))
        return cli_fail(error);
    g_autoptr(Runtime) runtime = select_jvm(argv[1], &error);
    return runtime && tune(runtime, &arguments, &error) ? EXIT_SUCCESS : cli_fail(error);
}

const struct command tune_command = {
    .name = "tune",
    .arguments = "PID",
    .summary = "Watch, decide and patch; restore at the end",
    .notes = "Ending:\n"
             "  SIGINT, SIGTERM, SIGHUP and a closed pipe end it with a restore. After kill -9,\n"
             "    run `jitctl restore`.\n"
             "  The summary's share of time in counters understates the gain, since counters\n"
             "    also slow the code around them.\n\n"
             "Limits:\n"
             "  A hot method's count has risen in the last 5s. A --min-overhead of 0 also asks\n"
             "    for recompilation without waiting for samples.\n"
             "  --age-cutoff counts from when tune first saw a body, or last switched it on.\n"
             "  At most 8 requests for recompilation are open, and none is made while the\n"
             "    optimiser's queue has a method for each thread.\n"
             "  A body stays as it is for 2s after a switch. Each time that it has to go on\n"
             "    again, it stays on twice as long, up to 128s.\n"
             "  It takes 50 samples a second, and about 0.4% of a core for its readings. While\n"
             "    the optimiser is out of action it takes 200, and up to 20 times that share if\n"
             "    counters cost over 3%.\n"
             "  It has up to 64 workers, and switches up to 16,384 bodies at once.\n"
             "  If the JVM does not stop in time, it tries again after 2s, 4s and so on up to\n"
             "    2m.\n",
    .examples = "  jitctl tune 4242\n"
                "  jitctl tune shop.jar -d 10m --max-pause 10ms\n"
                "  jitctl tune 4242 -d 30 --dry-run --json\n",
    .run = run,
};
