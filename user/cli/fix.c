// SPDX-License-Identifier: MIT
#include <stdlib.h>

#include "base/interrupt.h"
#include "base/log.h"
#include "cli/changing.h"
#include "cli/select.h"
#include "fix/stack_traces.h"
#include "report/repairs.h"

static const nanos default_watch = 5 * SECOND, default_traces = 60 * SECOND;
static const nanos poll_period = 200 * MILLISECOND;

static bool check_names(char *const *names, GError **error)
{
    g_autofree const char **ids = fix_findings();
    for (char *const *name = names; *name; name++) {
        if (g_str_equal(*name, STACK_TRACES) && names[1])
            return fail_as(error, ERROR_USAGE,
                           STACK_TRACES " goes alone, as -d is then its length");
        if (g_str_equal(*name, STACK_TRACES) || g_strv_contains(ids, *name))
            continue;
        g_autofree char *list = g_strjoinv(", ", (char **)ids);
        return fail_as(error, ERROR_USAGE, "'%s' has no repair; these do: %s and " STACK_TRACES,
                       *name, list);
    }
    return true;
}

static void wait_while_alive(const struct target *target, nanos duration)
{
    for (nanos end = clock_now() + duration; clock_now() < end && target_alive(target);)
        if (!interrupt_sleep(MIN(poll_period, end - clock_now())))
            return;
}

/* Whatever has begun is ended, and then the journal has nothing of it. */
static bool show_stack_traces(struct repairer *repairer, nanos duration, struct fix_report *report,
                              GError **error)
{
    const struct target *target = repairer->runtime->target;
    g_autoptr(GArray) throwers = methods_new();
    bool done = stack_traces_begin(repairer, throwers, error);
    struct repaired *entry = fix_report_add(report, repairer, 0, throwers);
    entry->finding = STACK_TRACES;
    entry->action = "give every exception its stack trace for a while";
    entry->lasting = runtime_step_option(repairer->runtime, STEP_KEEP_TRACES);
    entry->with_helper = true;
    if (repairer->dry_run)
        return done;
    if (done) {
        entry->verdict = VERDICT_WORKED;
        log_info(
            "exceptions in JVM %d have their stack traces for %s, and code that throws many is "
            "far slower meanwhile; Ctrl-C ends early",
            target->pid, duration_text(duration).text);
        wait_while_alive(target, duration);
    }
    if (!target_alive(target) || (!done && repairer->made->len == 0))
        return done;
    g_autoptr(GError) left = NULL;
    if (stack_traces_end(repairer, &left))
        return done;
    g_clear_error(error);
    return fail(error, "%s", left->message);
}

static int status_of(const struct fix_report *report)
{
    bool failed = false;
    for (guint i = 0; i < report->repaired->len; i++)
        failed |= g_array_index(report->repaired, struct repaired, i).verdict == VERDICT_FAILED;
    for (guint i = 0; i < report->unrepaired->len; i++)
        failed |= g_array_index(report->unrepaired, struct unrepaired, i).refused;
    return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}

static int fix(struct repairer *repairer, char *const *names, nanos duration, bool json)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(FixReport) report = fix_report_new();
    pid_t pid = repairer->runtime->target->pid;
    bool traces = g_strcmp0(names[0], STACK_TRACES) == 0;
    duration = duration ?: traces ? default_traces : default_watch;
    if (!traces && isatty(STDERR_FILENO))
        log_info("watching JVM %d for %s", pid, duration_text(duration).text);
    if (traces ? !show_stack_traces(repairer, duration, report, &error)
               : !fix_run(repairer, (const char *const *)names, duration, report, &error))
        return cli_fail(error);
    if (json) {
        g_autoptr(json_t) document = repairs_json(pid, report, repairer->dry_run);
        json_print(stdout, document);
    } else {
        repairs_print(stdout, pid, report, repairer->dry_run);
    }
    return status_of(report);
}

static int run(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *duration_option = NULL;
    struct change_flags flags = {0};
    struct patcher_options options;
    gboolean json = FALSE;
    nanos duration = 0;
    const GOptionEntry entries[] = {
        {"duration", 'd', 0, G_OPTION_ARG_FILENAME, &duration_option,
         "How long to watch first (5s), or to keep " STACK_TRACES " on (1m)", "TIME"},
        CHANGE_OPTIONS(&flags),
        CLI_JSON_OPTION(&json),
        {0},
    };
    if (!cli_parse(&fix_command, entries, &argc, &argv, 1, G_MAXINT, &error) ||
        !change_flags_parse(&flags, &options, &error) ||
        !cli_watch_time(duration_option, &duration, &error) || !check_names(argv + 2, &error))
        return cli_fail(error);

    g_autoptr(Runtime) runtime = select_jvm(argv[1], &error);
    if (!runtime || !runtime_may_repair(runtime, &error))
        return cli_fail(error);
    g_autoptr(Patcher) patcher = patcher_open(runtime, &options, &error);
    if (!patcher)
        return cli_fail(error);
    interrupt_catch();
    g_autoptr(Repairer) repairer = repairer_new(runtime, patcher, options.dry_run);
    return fix(repairer, argv + 2, duration, json);
}

const struct command fix_command = {
    .name = "fix",
    .arguments = "PID [FINDING...]",
    .summary = "Cure the JIT's faults without a restart",
    .notes = "Findings:\n"
             "  Without FINDING, it repairs those that are at least a warning, and those that\n"
             "    lie in the JVM's flags. A named one is repaired however little it costs.\n\n"
             "Limits:\n"
             "  It waits for the result for four times -d, or 8s; and up to three times as long\n"
             "    while a compiler is at work.\n"
             "  It waits 5s for the JVM's attach socket, and 20s for an answer.\n\n"
             "Exit status:\n"
             "  1 if a repair did not work, or a named finding was found but refused.\n",
    .examples =
        "  jitctl fix 4242 --dry-run           what it would change, and what it would load\n"
        "  jitctl fix 4242                     every fault that has a repair\n"
        "  jitctl fix shop.jar huge-method\n"
        "  jitctl fix 4242 stack-traces -d 1m  the traces that hot exceptions have lost\n",
    .run = run,
};
