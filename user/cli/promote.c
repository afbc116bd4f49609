// SPDX-License-Identifier: MIT
/*
 * ## promote
 *
 * `methods`, `recompiled`, `longest_pause_seconds`, `dry_run`, and `requests`, each with `method`,
 * `osr`, `requested`, `recompiled` and `result`.
 */
#include <stdlib.h>

#include "base/interrupt.h"
#include "base/json.h"
#include "base/log.h"
#include "base/table.h"
#include "cli/changing.h"
#include "cli/select.h"
#include "observe/optimiser.h"
#include "observe/session.h"
#include "patch/request.h"

struct promote_arguments {
    struct patcher_options options;
    nanos wait;
    gboolean json;
};

struct promotion {
    const struct runtime *runtime;
    bool dry_run;
    GPtrArray *changes;
    struct optimiser_history optimiser;
};

static bool parse(int *argc, char ***argv, struct promote_arguments *arguments, GError **error)
{
    struct change_flags flags = {0};
    g_autofree char *wait = NULL;
    const GOptionEntry options[] = {
        {"duration", 'd', 0, G_OPTION_ARG_FILENAME, &wait,
         "How long to wait for the JVM to recompile (5s)", "TIME"},
        CHANGE_OPTIONS(&flags),
        CLI_JSON_OPTION(&arguments->json),
        {0},
    };
    arguments->wait = 5 * SECOND;
    return cli_parse(&promote_command, options, argc, argv, 2, G_MAXINT, error) &&
           change_flags_parse(&flags, &arguments->options, error) &&
           cli_watch_time(wait, &arguments->wait, error);
}

static void wait_for_answers(struct promotion *promotion, nanos wait)
{
    g_autoptr(HealthReader) reader = health_open(promotion->runtime);
    nanos end = clock_now() + wait;
    if (requests_follow(promotion->runtime, promotion->changes))
        log_info("Waiting up to %s for the JVM to recompile.", duration_text(wait).text);
    for (bool more = true; requests_follow(promotion->runtime, promotion->changes) && more;)
        more = optimiser_poll(&promotion->optimiser, reader) &&
               session_run(NULL, 100 * MILLISECOND, end);
}

static bool withdraw(const struct runtime *runtime, struct patcher *patcher,
                     const GPtrArray *requests, GError **error)
{
    g_autoptr(GPtrArray) withdrawals = change_list_new();
    for (guint i = 0; i < requests->len; i++)
        request_end(runtime, requests->pdata[i], withdrawals);
    return patcher_undo(patcher, withdrawals, "still ask for recompilation", error);
}

/* Neither a signal nor a failure midway may leave a request standing. */
static bool ask(const struct runtime *runtime, struct patcher *patcher, GPtrArray *requests,
                GError **error)
{
    interrupt_catch();
    if (changes_carry_out(patcher, requests, error))
        return true;
    if (!withdraw(runtime, patcher, requests, NULL))
        g_prefix_error(error, "some requests stand until `jitctl restore`: ");
    return false;
}

static char *result_of(const struct promotion *promotion, const struct change *change)
{
    const struct optimiser_verdict *verdict = &promotion->optimiser.verdict;
    if (change->recompiled)
        return g_strdup("recompiled");
    if (change->outcome == OUTCOME_REFUSED)
        return g_strconcat("not asked: ", change->refusal, NULL);
    if (!request_is_made(change))
        return g_strdup("not asked: the JVM replaced it meanwhile");
    if (promotion->dry_run)
        return g_strdup("would be asked for");
    if (request_repeats(change) && verdict->state == OPTIMISER_HAS_ROOM)
        return g_strdup(
            "asked for, not recompiled yet: only calls during --duration pass a request on");
    return g_strconcat("asked for, not recompiled yet: ",
                       verdict->state == OPTIMISER_HAS_ROOM
                           ? "the JVM takes a request up when the method has run some more"
                           : verdict->reason,
                       NULL);
}

static void print_json(const struct promotion *promotion, struct pauses pauses)
{
    json_t *requests = json_array();
    unsigned recompiled = 0;
    for (guint i = 0; i < promotion->changes->len; i++) {
        const struct change *change = promotion->changes->pdata[i];
        g_autofree char *result = result_of(promotion, change);
        recompiled += change->recompiled;
        json_array_append_new(
            requests, json_pack("{so sb sb sb so}", "method", json_text(change->method), "osr",
                                change->body.osr, "requested", request_is_made(change),
                                "recompiled", change->recompiled, "result", json_text(result)));
    }
    g_autoptr(json_t) all =
        json_pack("{si si so sb so}", "methods", changes_total(promotion->changes).methods,
                  "recompiled", recompiled, "longest_pause_seconds", json_seconds(pauses.longest),
                  "dry_run", promotion->dry_run, "requests", requests);
    json_print(stdout, all);
}

static void print_text(const struct promotion *promotion)
{
    g_autoptr(Table) table = table_new("METHOD", "RESULT");
    for (guint i = 0; i < promotion->changes->len; i++) {
        const struct change *change = promotion->changes->pdata[i];
        g_autofree char *result = result_of(promotion, change);
        table_cell(table, "%s%s", change->method, change->body.osr ? " (loop entry)" : "");
        table_cell(table, "%s", result);
    }
    if (table_rows(table))
        table_print(table, stdout, 0);
}

/* One line says why, if every request was refused. */
static bool check_some_asked(const GPtrArray *changes, GError **error)
{
    if (changes->len == 0 || changes_total(changes).refused < changes->len)
        return true;
    const struct change *first = changes->pdata[0];
    return fail(error, "cannot promote %s%s: %s", first->method,
                changes->len > 1 ? " or the other matches" : "", first->refusal);
}

static bool promote(const struct runtime *runtime, struct patterns *patterns,
                    const struct promote_arguments *arguments, GError **error)
{
    g_autoptr(Patcher) patcher = patcher_open(runtime, &arguments->options, error);
    if (!patcher)
        return false;
    g_autoptr(GPtrArray) changes = changes_for_matching(runtime, patterns, ACTION_PROMOTE);
    if (!target_check_alive(runtime->target, error) ||
        !patterns_check(patterns, "compiled method", error) ||
        !ask(runtime, patcher, changes, error) || !check_some_asked(changes, error))
        return false;
    if (changes->len == 0)
        log_info("Nothing to promote: the matching methods are compiled without counters already.");

    struct promotion promotion = {runtime, arguments->options.dry_run, .changes = changes};
    if (!promotion.dry_run)
        wait_for_answers(&promotion, arguments->wait);
    if (!promotion.dry_run && !withdraw(runtime, patcher, changes, error))
        return false;
    if (arguments->json)
        print_json(&promotion, patcher_pauses(patcher));
    else
        print_text(&promotion);
    return true;
}

static int run(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;
    struct promote_arguments arguments = {0};
    if (!parse(&argc, &argv, &arguments, &error))
        return cli_fail(error);
    g_autoptr(Patterns) patterns = patterns_parse(argv + 2, &error);
    g_autoptr(Runtime) runtime = patterns ? select_jvm(argv[1], &error) : NULL;
    return runtime && promote(runtime, patterns, &arguments, &error) ? EXIT_SUCCESS
                                                                     : cli_fail(error);
}

const struct command promote_command = {
    .name = "promote",
    .arguments = "PID METHOD...",
    .summary = "Ask the JVM to optimise methods now",
    .notes = "Result:\n"
             "  A request needs no undoing, but restore takes back one that still stands.\n",
    .examples = "  jitctl promote 4242 com.shop.Cart.total\n"
                "  jitctl promote shop.jar 'com.shop.pricing.*' -d 30\n",
    .run = run,
};
