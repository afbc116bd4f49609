// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <unistd.h>

#include "base/interrupt.h"
#include "base/log.h"
#include "base/privilege.h"
#include "cli/cli.h"
#include "cli/select.h"
#include "top/feed.h"
#include "top/layout.h"
#include "top/screen.h"

#define FIRST_SCREEN (600 * MILLISECOND)
#define LEAST_REFRESH (100 * MILLISECOND)

enum {
    PLAIN_ROWS = 20,
    SAMPLES_A_SECOND = 100, /* at most, by default: the cost must not grow with the cores */
};

struct options {
    nanos duration; /* 0 for no end */
    nanos refresh;
    struct interval interval;
    uint64_t limit; /* 0 for none */
    gboolean threads, json;
};

static bool parse_options(int *argc, char ***argv, struct options *options, GError **error)
{
    g_autofree char *duration = NULL, *interval = NULL, *refresh = NULL, *limit = NULL;
    const GOptionEntry entries[] = {
        {"duration", 'd', 0, G_OPTION_ARG_FILENAME, &duration,
         "How long to watch (until you quit; with --json, one refresh)", "TIME"},
        {"refresh", 0, 0, G_OPTION_ARG_FILENAME, &refresh, "Time between snapshots (2s)", "TIME"},
        {"interval", 'i', 0, G_OPTION_ARG_FILENAME, &interval,
         "CPU time between samples, or a rate (10ms, but at most 100/s)", "TIME|N/s"},
        {"limit", 'n', 0, G_OPTION_ARG_FILENAME, &limit,
         "Methods in a printed snapshot, or 0 for all (20; with --json, all)", "N"},
        {"threads", 'H', 0, G_OPTION_ARG_NONE, &options->threads,
         "List the JVM's threads instead of its methods, as the key t does", NULL},
        CLI_JSON_OPTION(&options->json),
        G_OPTION_ENTRY_NULL,
    };
    if (!cli_parse(&top_command, entries, argc, argv, 0, 1, error))
        return false;
    if (options->threads && *argc == 1)
        return fail_as(error, ERROR_USAGE, "--threads needs a PID; `jitctl ps` lists them");
    options->refresh = 2 * SECOND;
    options->interval = (struct interval){10 * MILLISECOND, SAMPLES_A_SECOND};
    options->limit = options->json || *argc == 1 ? 0 : PLAIN_ROWS;
    return cli_watch_time(duration, &options->duration, error) &&
           cli_duration("--refresh", refresh, &options->refresh, error) &&
           (options->refresh >= LEAST_REFRESH ||
            fail_as(error, ERROR_USAGE, "--refresh must be 100ms or more")) &&
           interval_parse(interval, &options->interval, error) &&
           cli_count("--limit", limit, 0, G_MAXINT, &options->limit, error);
}

static nanos end_of_run(const struct options *options)
{
    return options->duration ? clock_now() + options->duration : INT64_MAX;
}

static void run_screen(struct feed *feed, struct view *view, const struct options *options)
{
    nanos end = end_of_run(options), next = clock_now() + MIN(FIRST_SCREEN, options->refresh);
    while (!view->quit && !interrupt_requested() && !screen_lost() && clock_now() < end) {
        size_t width, height;
        screen_size(&width, &height);
        g_autoptr(Page) page = layout_screen(view, width, height);
        screen_show(page);

        feed_wait(feed, MIN(next, end), STDIN_FILENO);
        for (uint32_t key; screen_key(&key);)
            view_press(view, key);
        feed_focus(feed, view->pid, view->method);
        feed_show_threads(feed, view->by_thread);
        const struct top_jvm *open = view_jvm(view);
        if (view->by_thread && open && !open->threads)
            next = MIN(next, clock_now() + FIRST_SCREEN / 2);

        bool due = clock_now() >= next;
        if (due) {
            view_set_snapshot(view, feed_snapshot(feed));
            next = clock_now() + options->refresh;
        }
        if (view->method && (due || !view->text)) {
            g_autofree char *text = feed_method_text(feed);
            view_set_text(view, text);
        }
    }
}

/* Sets *more unless the watch was interrupted, or its JVM has exited. */
static struct top_snapshot *snapshot_at(struct feed *feed, nanos until, bool *more)
{
    while (clock_now() < until && !interrupt_requested() && !feed_ended(feed))
        feed_wait(feed, until, -1);
    struct top_snapshot *snapshot = feed_snapshot(feed);
    *more = !interrupt_requested() && !feed_ended(feed);
    return snapshot;
}

static void run_plain(struct feed *feed, struct view *view, const struct options *options)
{
    nanos end = end_of_run(options);
    for (bool more = true; more && clock_now() < end;) {
        /* The last snapshot takes in a remainder that is too short for one of its own. */
        nanos next = clock_now() + options->refresh;
        view_clear(view);
        view_set_snapshot(view,
                          snapshot_at(feed, end - next < options->refresh / 2 ? end : next, &more));
        g_autoptr(Page) page = layout_plain(view, options->limit ?: SIZE_MAX);
        page_start_line(page, false);
        page_print(page, stdout);
        more = fflush(stdout) == 0 && !ferror(stdout) && more;
    }
}

static void run_json(struct feed *feed, const struct options *options)
{
    bool more;
    g_autoptr(TopSnapshot) snapshot =
        snapshot_at(feed, clock_now() + (options->duration ?: options->refresh), &more);
    g_autoptr(json_t) json = top_snapshot_json(snapshot, options->limit ?: SIZE_MAX);
    json_print(stdout, json);
}

static int run(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;
    struct options options = {0};
    if (!parse_options(&argc, &argv, &options, &error))
        return cli_fail(error);
    g_autoptr(Runtime) only = argc > 1 ? select_jvm(argv[1], &error) : NULL;
    if (error)
        return cli_fail(error);

    g_auto(View)
        view = {.pid = only ? only->target->pid : 0, .only = only, .by_thread = options.threads};
    interrupt_catch();
    /* Only whole stacks show the Java caller of native code. */
    const struct session_options sampling = {.profiler = {.interval = options.interval,
                                                          .no_counter_sites = true,
                                                          .latency = 200 * MILLISECOND}};
    g_autoptr(Session) session = session_open(&sampling, &error);
    if (!session)
        return cli_fail(error);
    g_autoptr(Sweeper) sweeper = sweeper_open();
    g_autoptr(Feed) feed = feed_open(session, sweeper, g_steal_pointer(&only), &error);
    if (!feed)
        return cli_fail(error);
    privilege_drop(PRIVILEGE_LOAD);
    feed_show_threads(feed, options.threads);

    if (options.json) {
        run_json(feed, &options);
    } else if (screen_open()) {
        run_screen(feed, &view, &options);
        screen_close();
    } else {
        run_plain(feed, &view, &options);
    }
    if (feed_ended(feed))
        log_info("JVM %d has exited", view.pid);
    return EXIT_SUCCESS;
}

const struct command top_command = {
    .name = "top",
    .arguments = "[PID]",
    .summary = "Watch CPU time by method and tier, the compile queues and the code cache",
    .notes = "Columns:\n"
             "  CPU: percent of one core\n"
             "  Time: a bar of tiers, with g for GC, c for compilers, n for native code and k\n"
             "    for the kernel\n"
             "  Queues: baseline is C1's, and optimiser is C2's; OpenJ9 has only the second\n"
             "  SHARE: of the JVM's CPU time in the last period, without callees\n"
             "  TIER: that of most samples; i if mostly inlined into a caller of that tier\n"
             "  CALLS/S, LOOPS/S: - if the code does not count; ? if sampled too lately to tell\n"
             "  COUNTERS: on, patched, or - for code that has none\n"
             "  METHOD: brackets mark what is no Java method; [inlined in: 80%] is the part that\n"
             "    may belong to inlined methods\n"
             "  STATE: a thread's, at the end of the period; a carrier has its virtual thread's\n\n"
             "Keys:\n"
             "  Up, Down, k, j, Page Up, Page Down, Home, End: move\n"
             "  Enter, Right: open a JVM's methods, or a method's counters\n"
             "  Esc, Left: clear the filter, or go back\n"
             "  t: switch between methods and threads\n"
             "  s, r: sort by the next column; reverse\n"
             "  /: filter by any part of the name or the caller, with * as wildcard\n"
             "  p, Space: pause\n"
             "  q, Ctrl-C: quit\n\n"
             "Limits:\n"
             "  Unless input and output are a terminal, it prints a snapshot each period.\n"
             "  A period is at least 100ms. It shows only the methods that were sampled in it.\n"
             "  Rates are measured only in the open JVM, for at most 1,000 methods.\n"
             "  A new JVM appears within about 8s. One that cannot be read is left out.\n",
    .examples = "  jitctl top                         all JVMs; Enter opens one\n"
                "  jitctl top 4242                    one JVM's methods\n"
                "  jitctl top 4242 --threads          its threads, and what they wait for\n"
                "  jitctl top 4242 -d 1m > top.txt    a plain snapshot every 2 seconds\n"
                "  jitctl top 4242 -d 10 --json       one object for the whole time\n",
    .run = run,
};
