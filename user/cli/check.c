// SPDX-License-Identifier: MIT
#include <stdlib.h>

#include "base/json.h"
#include "base/log.h"
#include "base/table.h"
#include "check/checks.h"
#include "cli/cli.h"
#include "cli/select.h"

static const struct {
    const char *name;
    enum colour colour;
} statuses[] = {
    [CHECK_OK] = {"ok", COLOUR_GREEN},
    [CHECK_LIMITED] = {"limited", COLOUR_YELLOW},
    [CHECK_BLOCKED] = {"blocked", COLOUR_RED},
};

static void add_note(struct table *table, const char *label, const char *text)
{
    table_cell(table, "%s", "");
    table_cell(table, "%s", "");
    table_cell(table, "%s: %s", label, text);
}

static void print_text(const GArray *checks)
{
    g_autoptr(Table) table = table_new("", "", "");
    for (guint i = 0; i < checks->len; i++) {
        const struct check *check = &g_array_index(checks, struct check, i);
        table_cell(table, "%s", statuses[check->status].name);
        table_colour(table, statuses[check->status].colour);
        table_cell(table, "%s", check->id);
        table_cell(table, "%s", check->summary);
        if (check->status != CHECK_OK)
            add_note(table, "affects", check->needed_by);
        if (check->remedy)
            add_note(table, "remedy", check->remedy);
    }
    table_print(table, stdout, 0);
}

static void print_json(const GArray *checks, bool ok)
{
    json_t *list = json_array();
    for (guint i = 0; i < checks->len; i++) {
        const struct check *check = &g_array_index(checks, struct check, i);
        json_array_append_new(
            list, json_pack("{ss ss so so ss}", "id", check->id, "status",
                            statuses[check->status].name, "summary", json_text(check->summary),
                            "remedy", json_text(check->remedy), "affects", check->needed_by));
    }
    g_autoptr(json_t) object = json_pack("{sb so}", "ok", ok, "checks", list);
    json_print(stdout, object);
}

static int run(int argc, char **argv)
{
    gboolean json = false;
    const GOptionEntry options[] = {CLI_JSON_OPTION(&json), {0}};
    g_autoptr(GError) error = NULL;
    pid_t pid = 0;
    if (!cli_parse(&check_command, options, &argc, &argv, 0, 1, &error) ||
        (argv[1] && !select_pid(argv[1], &pid, &error)))
        return cli_fail(error);

    g_autoptr(GArray) checks = checks_run(pid);
    const struct check *blocked = NULL;
    for (guint i = 0; i < checks->len; i++) {
        const struct check *check = &g_array_index(checks, struct check, i);
        if (check->status == CHECK_BLOCKED && (!blocked || check->of_target))
            blocked = check;
    }
    json ? print_json(checks, !blocked) : print_text(checks);
    if (!blocked)
        return EXIT_SUCCESS;
    fflush(stdout);
    log_error("%s%s%s", blocked->summary, blocked->remedy ? "; " : "", blocked->remedy ?: "");
    return EXIT_FAILURE;
}

const struct command check_command = {
    .name = "check",
    .arguments = "[PID]",
    .summary = "Say what this kernel and these privileges allow, and how to mend the rest",
    .examples = "  jitctl check\n"
                "  jitctl check 1234    also what keeps jitctl from that process\n",
    .run = run,
};
