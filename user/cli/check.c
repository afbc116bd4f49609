// SPDX-License-Identifier: MIT
/*
 * ## check
 *
 * `ok`, and `checks`, each with `id`, `status`, `summary`, `remedy` and `affects`.
 */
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
    .notes =
        "Result:\n"
        "  Each line is ok, limited or blocked. The last two name the commands that they\n"
        "    affect, and a remedy. It neither stops nor writes to a JVM.\n\n"
        "What is checked:\n"
        "  memory: jitctl may read other processes\n"
        "  processes: it is in the host's pid namespace\n"
        "  files: it can read any JVM's libraries, for the names of native frames\n"
        "  bpf: the sampling program loads; if not, the main commands still work\n"
        "  sampling: samples arrive, and kernel.perf_event_max_sample_rate allows the\n"
        "    shortest interval\n"
        "  scheduler: waiting threads can be sampled\n"
        "  sweep: counters are read by BPF\n"
        "  breakpoints: a debug register is free and works, for trace\n"
        "  journal: the directory for journals is safe and writable\n"
        "  access, jvm, stop: PID can be read; is a JVM; is not stopped, frozen or debugged\n\n"
        "What a JVM may lack:\n"
        "  stacks: record, top, trace and tune refuse; diagnose has no shares; jvm_up is 0\n"
        "  sites: the number of sites and the time in them are unknown\n"
        "  patching: patch, promote and tune refuse; so does restore, unless the release is\n"
        "    only too new\n"
        "  counts: counters and diagnose refuse; top's rates and the exporter's findings\n"
        "    and deoptimisations are unknown\n"
        "  compilers: diagnose and tune refuse; the exporter's findings are unknown\n"
        "  totals: compilations, safepoints and collections are unknown\n"
        "  calls: trace refuses\n"
        "  repairs: fix and record --exact refuse\n"
        "  waits: threads refuses; what threads wait for is unknown\n"
        "  heap: record -e alloc refuses; allocation rates are unknown\n"
        "  details: a JFR file lacks the JVM's options, and threads have short names\n\n"
        "Exit status:\n"
        "  1 if anything is blocked.\n",
    .examples = "  jitctl check\n"
                "  jitctl check 1234    also what keeps jitctl from that process\n",
    .run = run,
};
