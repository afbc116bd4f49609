// SPDX-License-Identifier: MIT
#include "report/counters.h"

#include "base/table.h"
#include "base/text.h"

const char *frozen_word(enum frozen frozen)
{
    static const char *const words[] = {
        [FROZEN_OPTIMISED] = "optimised",
        [FROZEN_UNCOUNTED] = "no counters",
        [FROZEN_PATCHED] = "patched",
    };
    return words[frozen];
}

static const char *wrap_mark(const struct total *total)
{
    return total->wrapped ? "+" : "";
}

static const char wrap_note[] = "+ The VM's count may have wrapped. Its rate is still right.\n";

static void add_total(struct table *table, const struct total *total, double rate, bool frozen)
{
    table_cell(table, "%s%s", count_text(total->value).text, wrap_mark(total));
    table_cell(table, "%s", frozen && rate == 0 ? "-" : rate_text(rate).text);
}

void counters_print_overview(const struct counters *counters, size_t limit, FILE *stream)
{
    g_autoptr(Table) table =
        table_new(">CALLS", ">CALLS/S", ">LOOPS", ">LOOPS/S", ">TIER", "FROZEN", "METHOD");
    size_t shown = MIN(limit, counters->methods->len);
    size_t count = counters->methods->len + counters->left_out.all;
    bool wrapped = false, frozen = false;
    for (size_t i = 0; i < shown; i++) {
        const struct counted_method *method =
            &g_array_index(counters->methods, struct counted_method, i);
        add_total(table, &method->totals.invocations, method->invocation_rate, method->frozen);
        add_total(table, &method->totals.loops, method->loop_rate, method->frozen);
        table_cell(table, "%u", counted_tier(&method->totals));
        table_cell(table, "%s", frozen_word(method->frozen) ?: "");
        table_colour(table, COLOUR_YELLOW);
        table_cell(table, "%s", method->name);
        wrapped |= method->totals.invocations.wrapped || method->totals.loops.wrapped;
        frozen |= method->frozen != FROZEN_NOT;
    }
    table_print(table, stream, 0);
    fprintf(stream, "\nThe busiest %s of %s methods that have counts, with rates over %s.\n",
            count_text(shown).text, count_text(count).text,
            duration_text(rates_time(counters->rates)).text);
    if (frozen)
        fputs("A frozen method's own code counts nothing, however often it runs.\n", stream);
    if (wrapped)
        fputs(wrap_note, stream);
    fprintf(stream, "`jitctl counters %d METHOD` shows a method's branches and calls.\n",
            counters->runtime->target->pid);
}

/* The rows of one point. Only the first says where it is. */
struct rows {
    struct table *table;
    const struct rates *rates;
    const struct profile_point *point;
    bool started;
};

static struct number_text line_text(int line)
{
    struct number_text text = {"?"};
    if (line)
        g_snprintf(text.text, sizeof text.text, "%d", line);
    return text;
}

/* A NULL `count` leaves the figures out. */
static void add_row(struct rows *rows, const char *label, const struct count *count)
{
    const struct profile_point *point = rows->point;
    char bci[16];
    g_snprintf(bci, sizeof bci, "%d", point->bci);
    table_cell(rows->table, "%s", rows->started ? "" : line_text(point->line).text);
    table_cell(rows->table, "%s", rows->started ? "" : bci);
    g_autofree char *what = g_strjoin(" ", point->operation, point->callee, NULL);
    table_cell(rows->table, "%s", rows->started ? "" : what);
    rows->started = true;

    bool followed = count && count->word;
    /* Where the VM keeps no count of some types, shares of the rest would mislead. */
    bool shared = followed && point->outcomes->len && !point->failed && !point->other_unknown;
    double share = shared ? (double)count->value / (double)point_passes(point) : 0;
    table_cell(rows->table, "%s", count ? count_text(count->value).text : "");
    table_cell(rows->table, "%s", shared ? share_text(share).text : "");
    double rate = point->terms ? rates_of_terms(rows->rates, point->terms)
                  : followed   ? rates_of_count(rows->rates, *count)
                               : -1;
    table_cell(rows->table, "%s", rate >= 0 ? rate_text(rate).text : "");
    table_cell(rows->table, "%s", label);
    if (!count)
        table_colour(rows->table, COLOUR_DIM);
}

static char *outcome_label(const struct profile_point *point, guint index)
{
    const struct outcome *outcome = &g_array_index(point->outcomes, struct outcome, index);
    if (point->kind == POINT_CALL || point->kind == POINT_TYPE_CHECK)
        return g_strdup(outcome->type ?: "an unknown type");

    GString *label = g_string_new(NULL);
    if (point->kind == POINT_BRANCH)
        g_string_append(label, index == 0 ? "taken" : "not taken");
    else if (outcome->has_key)
        g_string_printf(label, "case %d", outcome->key);
    else
        g_string_append(label, "default");
    if (outcome->line)
        g_string_append_printf(label, ", to line %d", outcome->line);
    return g_string_free(label, FALSE);
}

static void add_outcomes(struct rows *rows)
{
    const struct profile_point *point = rows->point;
    size_t unseen = 0;
    for (guint i = 0; i < point->outcomes->len; i++) {
        const struct outcome *outcome = &g_array_index(point->outcomes, struct outcome, i);
        if (outcome->has_key && outcome->count.value == 0) {
            unseen++;
            continue;
        }
        g_autofree char *label = outcome_label(point, i);
        add_row(rows, label, &outcome->count);
    }
    if (unseen) {
        g_autofree char *label = g_strdup_printf("%zu other case%s", unseen, text_plural(unseen));
        add_row(rows, label, &(struct count){0});
    }
}

static void add_point(struct table *table, const struct rates *rates,
                      const struct profile_point *point)
{
    struct rows rows = {table, rates, point, false};
    if (point_passes(point))
        add_outcomes(&rows);
    if (point->other.value && point->kind == POINT_BLOCK)
        add_row(&rows, point->terms ? "derived from other blocks" : "counted", &point->other);
    else if (point->other.value)
        add_row(&rows,
                point->full            ? "other types"
                : point->outcomes->len ? "type not recorded"
                                       : "direct",
                &point->other);
    if (point->failed)
        add_row(&rows, "failed", &(struct count){point->failed, 0});
    if (point->null_seen)
        add_row(&rows, "null was seen", NULL);
    if (point->other_unknown)
        add_row(&rows, "this VM does not count further types here", NULL);
    if (point->interpreter_only)
        add_row(&rows, "this VM counts cases only while it interprets", NULL);
}

static void print_points(const struct counters *counters, const GArray *points, FILE *stream)
{
    g_autoptr(Table) table =
        table_new(">LINE", ">BCI", "WHAT", ">COUNT", ">SHARE", ">RATE/S", "OUTCOME");
    size_t unreached = 0;
    for (guint i = 0; i < points->len; i++) {
        size_t before = table_rows(table);
        add_point(table, counters->rates, &g_array_index(points, struct profile_point, i));
        unreached += table_rows(table) == before;
    }
    if (table_rows(table))
        table_print(table, stream, 2);
    if (unreached)
        fprintf(stream, "  Never counted: %zu of its %u branches, calls and type checks.\n",
                unreached, points->len);
    if (points->len == 0)
        fputs("  It has no branch, call or type check.\n", stream);
}

static void print_traps(const struct method_profile *profile, FILE *stream)
{
    for (guint i = 0; i < profile->traps->len; i++) {
        const struct trap_total *total = &g_array_index(profile->traps, struct trap_total, i);
        fprintf(stream, "%s%u%s %s", i ? ", " : "  Traps out of optimised code: ", total->count,
                total->saturated ? " or more" : "", total->reason);
    }
    if (profile->traps->len && profile->further_traps)
        fprintf(stream, ", and %s beyond those", count_text(profile->further_traps).text);
    if (profile->traps->len)
        fputs(".\n", stream);
    for (guint i = 0; i < profile->trap_places->len; i++) {
        const struct trap_place *place = &g_array_index(profile->trap_places, struct trap_place, i);
        fprintf(stream, "    line %s, bci %d: %s%s\n", line_text(place->line).text, place->bci,
                g_str_equal(place->reason, "many") ? "several reasons" : place->reason,
                place->recompiled ? ", recompiled" : "");
    }
    if (profile->totals.decompiles)
        fprintf(stream, "  Its optimised code was discarded %u time%s.\n",
                profile->totals.decompiles, text_plural(profile->totals.decompiles));
}

static const char *frozen_sentence(const struct counted_method *method)
{
    switch (method->frozen) {
    case FROZEN_OPTIMISED:
        return method->totals.tier == TIER_COUNT - 1
                   ? "Frozen: it is optimised, and optimised code counts nothing."
                   : "Frozen in its loop: that is optimised, and optimised code counts nothing.";
    case FROZEN_UNCOUNTED:
        return "Frozen: it is compiled without counters.";
    case FROZEN_PATCHED:
        return "Frozen: it is patched. `jitctl restore` switches its counters on again.";
    default:
        return NULL;
    }
}

static void print_heading(const struct counted_method *method, FILE *stream)
{
    const struct method_totals *totals = &method->totals;
    g_autofree char *full_name = g_strconcat(method->name, method->signature, NULL);
    g_autofree char *title = text_printable(full_name);
    fprintf(stream, "%s%s%s\n", colour_code(stream, COLOUR_BOLD), title,
            colour_code(stream, COLOUR_PLAIN));
    fprintf(stream, "  Tier %u: %s%s call%s (%s/s), %s%s loop iteration%s (%s/s).\n",
            counted_tier(totals), count_text(totals->invocations.value).text,
            wrap_mark(&totals->invocations), text_plural(totals->invocations.value),
            rate_text(method->invocation_rate).text, count_text(totals->loops.value).text,
            wrap_mark(&totals->loops), text_plural(totals->loops.value),
            rate_text(method->loop_rate).text);
    if (totals->invocations.wrapped || totals->loops.wrapped)
        fprintf(stream, "  %s", wrap_note);

    if (method->frozen)
        fprintf(stream, "  %s%s%s\n", colour_code(stream, COLOUR_YELLOW), frozen_sentence(method),
                colour_code(stream, COLOUR_PLAIN));
    if (method->frozen && method->invocation_rate + method->loop_rate > 0)
        fputs("  What still moves is counted by other code, such as callers that inlined it.\n",
              stream);
    if (!method->frozen && totals->tier && totals->counting == COUNTING_TOTALS)
        fputs("  Its tier counts only calls and loops; any other counts are frozen.\n", stream);
}

static void print_method(const struct counters *counters, const struct counted_method *method,
                         FILE *stream)
{
    print_heading(method, stream);
    if (!method->profile) {
        fputs("  Its branches and calls were not read before the JVM exited.\n", stream);
        return;
    }
    switch (method->profile->state) {
    case PROFILE_NONE:
        fputs("  The VM has not started a profile of its branches and calls.\n", stream);
        break;
    case PROFILE_UNKNOWN:
        fputs("  Its branches and calls are unknown: the VM's profile is not as expected.\n",
              stream);
        break;
    case PROFILE_READ:
        print_points(counters, method->profile->points, stream);
        print_traps(method->profile, stream);
        break;
    }
}

void counters_print_details(const struct counters *counters, size_t limit, FILE *stream)
{
    const GArray *methods = counters->methods;
    size_t shown = 0, idle = counters->left_out.idle;
    for (guint i = 0; i < methods->len; i++) {
        const struct counted_method *method = &g_array_index(methods, struct counted_method, i);
        if (i > 0 && !has_counts(method)) {
            idle++;
        } else if (shown < limit) {
            fputs(shown++ ? "\n" : "", stream);
            print_method(counters, method, stream);
        }
    }
    size_t cut = methods->len + counters->left_out.all - shown - idle;
    if (cut || idle)
        fputc('\n', stream);
    if (cut)
        fprintf(stream, "Left out by --limit: %s method%s. -n 0 shows all.\n", count_text(cut).text,
                text_plural(cut));
    if (idle)
        fprintf(stream, "Left out, with nothing counted: %s method%s.\n", count_text(idle).text,
                text_plural(idle));
}
