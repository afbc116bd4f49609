// SPDX-License-Identifier: MIT
/*
 * ## fix
 *
 * - `pid`, `dry_run`.
 * - `repairs`: each with `finding`, `action`, `methods`, `worked`, `share_before`, `share_after`,
 *   `taken_back` (why, or `null`), `restart_flag`, `helper`, `collection` and `steps`. `worked` is
 *   `null` in a dry run, or if the methods no longer ran.
 * - `steps`: each with `step`, `flag` or `method`, and `undoable`.
 * - `unrepaired`: each with `finding` and `reason`.
 */
#include "report/repairs.h"

#include "base/text.h"
#include "patch/step.h"

enum {
    LISTED = 8 /* steps of one repair */
};

static void print_line(FILE *out, const char *format, ...) G_GNUC_PRINTF(2, 3);
static void print_line(FILE *out, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *line = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *printable = text_printable(line);
    fprintf(out, "%s\n", printable);
}

static void print_steps(FILE *out, const struct repaired *entry, bool dry_run)
{
    unsigned count = 0;
    for (guint i = 0; i < entry->steps->len; i++) {
        const struct change *change = entry->steps->pdata[i];
        if (change->step != STEP_RECOUNT && count++ < LISTED)
            print_line(out, "    %s: %s", change->method, step_rules[change->step].done);
    }
    if (count > LISTED)
        print_line(out, "    and %u more steps", count - LISTED);
    if (entry->with_helper)
        print_line(out,
                   "  To discard code, a helper library %s loaded into the JVM, where it stays.",
                   dry_run ? "would be" : "was");
    if (entry->with_collection)
        print_line(out, "  To free code, the JVM %s its heap once.",
                   dry_run ? "would collect" : "collected");
}

static void print_result(FILE *out, const struct repaired *entry)
{
    if (entry->verdict == VERDICT_UNKNOWN)
        print_line(out, "  The JVM ran too little of that code afterwards to show what was won.");
    else if (entry->symptom && !entry->taken_back)
        print_line(out, "  %s: %.0f%% of the CPU time was %s, and now %.0f%% is.",
                   entry->verdict == VERDICT_WORKED ? "It worked" : "It did not work",
                   100 * entry->before, entry->symptom, 100 * entry->after);
    else if (entry->verdict == VERDICT_FAILED && !entry->taken_back)
        print_line(out, "  It came too late.");
    if (entry->taken_back)
        print_line(out, "  It was taken back, since %s.", entry->taken_back);
}

void repairs_print(FILE *out, pid_t pid, const struct fix_report *report, bool dry_run)
{
    if (report->repaired->len == 0)
        print_line(out, "Nothing %s repaired in JVM %d.", dry_run ? "would be" : "was", pid);
    for (guint i = 0; i < report->repaired->len; i++) {
        const struct repaired *entry = &g_array_index(report->repaired, struct repaired, i);
        print_line(out, "%s %s: %s.", dry_run ? "Would repair" : "Repair of", entry->finding,
                   entry->action);
        print_steps(out, entry, dry_run);
        if (entry->methods->len > 0)
            print_line(out, "  It is for %s%s.", (const char *)entry->methods->pdata[0],
                       entry->methods->len > 1 ? " and others" : "");
        if (!dry_run)
            print_result(out, entry);
        if (entry->lasting && !entry->taken_back)
            print_line(out, "  To keep it after a restart: %s", entry->lasting);
    }
    for (guint i = 0; i < report->unrepaired->len; i++) {
        const struct unrepaired *entry = &g_array_index(report->unrepaired, struct unrepaired, i);
        print_line(out, "Not repaired: %s: %s.", entry->finding, entry->reason);
    }
}

static json_t *repaired_json(const struct repaired *entry)
{
    json_t *methods = json_array(), *steps = json_array();
    for (guint i = 0; i < entry->methods->len; i++)
        json_array_append_new(methods, json_text(entry->methods->pdata[i]));
    for (guint i = 0; i < entry->steps->len; i++)
        json_array_append_new(steps, step_json(entry->steps->pdata[i]));
    bool known = entry->verdict != VERDICT_UNKNOWN;
    return json_pack(
        "{ss ss so so so sb sb so so so so}", "finding", entry->finding, "action", entry->action,
        "methods", methods, "worked",
        known ? json_boolean(entry->verdict == VERDICT_WORKED) : json_null(), "steps", steps,
        "helper", entry->with_helper, "collection", entry->with_collection, "share_before",
        entry->symptom ? json_rounded(entry->before, 3) : json_null(), "share_after",
        entry->symptom && known ? json_rounded(entry->after, 3) : json_null(), "taken_back",
        json_text(entry->taken_back), "restart_flag", json_text(entry->lasting));
}

json_t *step_json(const struct change *change)
{
    return json_pack("{ss so sb}", "step", step_rules[change->step].name,
                     step_is_flag(change->step) ? "flag" : "method", json_text(change->method),
                     "undoable", !step_lasts(change->step));
}

json_t *repairs_json(pid_t pid, const struct fix_report *report, bool dry_run)
{
    json_t *repaired = json_array(), *unrepaired = json_array();
    for (guint i = 0; i < report->repaired->len; i++)
        json_array_append_new(repaired,
                              repaired_json(&g_array_index(report->repaired, struct repaired, i)));
    for (guint i = 0; i < report->unrepaired->len; i++) {
        const struct unrepaired *entry = &g_array_index(report->unrepaired, struct unrepaired, i);
        json_array_append_new(unrepaired, json_pack("{ss so}", "finding", entry->finding, "reason",
                                                    json_text(entry->reason)));
    }
    return json_pack("{si sb so so}", "pid", pid, "dry_run", dry_run, "repairs", repaired,
                     "unrepaired", unrepaired);
}
