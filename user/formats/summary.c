// SPDX-License-Identifier: MIT
/*
 * A profile for a terminal: where the time went, how that changed, and the hottest methods.
 *
 * ## Summary
 *
 * It has up to ten periods, twenty methods, ten threads and twenty processes.
 *
 * - `CORES`: the number of busy CPUs.
 * - `SELF`, `TOTAL`: the share of all time in which a method was the leaf, or on the stack.
 * - `COUNTERS`: the share in its counter sites.
 * - `from METHOD`: the nearest Java caller of code that is not Java, or the two commonest.
 */
#include "base/table.h"
#include "base/text.h"
#include "formats/formats.h"
#include "formats/summary_waits.h"

enum {
    MAX_PERIODS = 10,
    MAX_METHODS = 20,
    MAX_THREADS = 10,
    MAX_PROCESSES = 20,
    MAX_CALLERS = 2,
    BAR_WIDTH = 30,
    INDENT = 2
};

/* A method, a thread or a process. */
struct row {
    const char *name;
    struct totals self;
    int64_t total;
    const struct aggregate *last_seen; /* so that recursion counts once */
    GHashTable *callers; /* of code that is not Java: rows of the nearest Java methods, or NULL */
};

static void free_row(void *pointer)
{
    struct row *row = pointer;
    g_clear_pointer(&row->callers, g_hash_table_unref);
    g_free(row);
}

static GHashTable *rows_new(void)
{
    return g_hash_table_new_full(NULL, NULL, NULL, free_row);
}

static double share(nanos part, nanos whole)
{
    return whole > 0 ? (double)part / (double)whole : 0;
}

char *summary_counts(const struct profile *profile)
{
    const struct totals *totals = &profile->totals;
    const struct measure_spec *measure = &measures[profile->measure];
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%s %s%s", count_text(totals->samples).text, measure->sample,
                    text_plural(totals->samples));
    if (profile->end > profile->start)
        g_string_append_printf(text, " in %s", duration_text(profile->end - profile->start).text);
    if (profile->measure != MEASURE_SAMPLES)
        g_string_append_printf(text, ", %s %s", measure_text(profile->measure, totals->value).text,
                               measure->sum);
    if (totals->failed || !profile->lacks_losses)
        g_string_append_printf(text, "; %s failed", count_text(totals->failed).text);
    if (totals->failed)
        g_string_append_printf(text, " (%s)",
                               share_text((double)totals->failed / (double)totals->samples).text);
    if (totals->lost || !profile->lacks_losses)
        g_string_append_printf(text, ", %s lost", count_text(totals->lost).text);
    if (totals->cut)
        g_string_append_printf(text, ", %s cut", count_text(totals->cut).text);
    return g_string_free(text, FALSE);
}

/* A saved profile may tell neither. */
static bool knows_tiers(const struct profile *profile)
{
    return profile->totals.category_time[CATEGORY_UNKNOWN] < profile->totals.value;
}

static bool knows_sites(const struct profile *profile)
{
    return !profile->lacks_losses || profile->totals.sites_unknown_time < profile->totals.value;
}

static void add_share(struct table *table, nanos part, nanos whole)
{
    table_cell(table, "%s", part > 0 ? share_text(share(part, whole)).text : "-");
}

static void add_counter_share(struct table *table, const struct totals *part, nanos whole)
{
    if (totals_know_counters(part))
        add_share(table, part->counter_time, whole);
    else
        table_cell(table, "?");
}

static void add_bar(struct table *table, const char *title, nanos part,
                    const struct profile *profile, enum colour colour)
{
    nanos whole = profile->totals.value;
    g_autofree char *bar = g_strnfill((size_t)(share(part, whole) * BAR_WIDTH + 0.5), '#');
    table_cell(table, "%s", title);
    add_share(table, part, whole);
    table_cell(table, "%s", measure_text(profile->measure, part).text);
    table_cell(table, "%s", bar);
    table_colour(table, colour);
}

static void write_tiers(FILE *stream, const struct profile *profile, const char *const *titles)
{
    const struct totals *totals = &profile->totals;
    static const enum colour colours[CATEGORY_UNKNOWN + 1] = {
        [CATEGORY_INTERPRETER] = COLOUR_RED, [CATEGORY_TIER1] = COLOUR_CYAN,
        [CATEGORY_TIER2] = COLOUR_YELLOW,    [CATEGORY_TIER3] = COLOUR_YELLOW,
        [CATEGORY_TIER4] = COLOUR_GREEN,
    };
    g_autoptr(Table) table = table_new("", ">", ">", "");
    for (enum category i = 0; i <= CATEGORY_UNKNOWN; i++) {
        const char *title = titles && i <= CATEGORY_TIER4 ? titles[i] : NULL;
        if (totals->category_time[i] > 0)
            add_bar(table, title ?: category_title(i), totals->category_time[i], profile,
                    colours[i] ?: COLOUR_BLUE);
    }
    summary_section(stream, "Time by tier", table);
    if (totals_know_counters(totals))
        fprintf(stream, "%*sCounter sites took %s of the time.\n", INDENT, "",
                share_text(share(totals->counter_time, totals->value)).text);
    else if (knows_sites(profile))
        fprintf(stream,
                "%*sThe time in counter sites is unknown: %s was in code whose sites jitctl "
                "cannot find.\n",
                INDENT, "", share_text(share(totals->sites_unknown_time, totals->value)).text);
}

static void add_period(struct table *table, const struct profile *profile, guint first, guint end)
{
    struct totals sum = {0};
    for (guint i = first; i < end; i++)
        totals_merge(&sum, &g_array_index(profile->slices, struct totals, i));
    nanos from = first * profile->slice_time;
    nanos until =
        end < profile->slices->len ? end * profile->slice_time : profile->end - profile->start;

    table_cell(table, "%gs", to_seconds(from));
    table_cell(table, "%.2f", share(sum.value + sum.lost_value, until - from));
    for (enum category i = 0; i < CATEGORY_COUNT; i++)
        add_share(table, sum.category_time[i], sum.value);
    add_counter_share(table, &sum, sum.value);
}

/* The last period takes in a short remainder, whose few samples would only mislead. */
static void write_periods(FILE *stream, const struct profile *profile)
{
    guint slices = profile->slices->len, step = 1;
    while (slices / step > MAX_PERIODS)
        step *= 2;
    g_autoptr(Table) table =
        table_new(">FROM", ">CORES", ">INTERP", ">TIER 1", ">TIER 2", ">TIER 3", ">TIER 4", ">GC",
                  ">COMPILER", ">NATIVE", ">KERNEL", ">COUNTERS");
    for (guint first = 0, end; first < slices; first = end) {
        nanos rest = profile->end - profile->start - (first + step) * profile->slice_time;
        bool has_more = first + step + step / 2 < slices && 2 * rest >= profile->slice_time;
        end = has_more ? first + step : slices;
        add_period(table, profile, first, end);
    }
    summary_section(stream, "Over time", table);
}

static struct row *row_of(GHashTable *rows, const char *name)
{
    struct row *row = g_hash_table_lookup(rows, name);
    if (!row) {
        row = g_new0(struct row, 1);
        row->name = name;
        g_hash_table_insert(rows, (void *)name, row);
    }
    return row;
}

static void add_self(struct row *row, const struct aggregate *aggregate)
{
    totals_add(&row->self, &(struct sample){.value = aggregate->value,
                                            .category = aggregate->category,
                                            .in_counter_site = aggregate->in_counter_site,
                                            .sites_unknown = aggregate->sites_unknown});
}

static int by_self_time(gconstpointer left, gconstpointer right)
{
    const struct row *a = left, *b = right;
    return a->self.value != b->self.value
               ? (a->self.value < b->self.value) - (a->self.value > b->self.value)
               : strcmp(a->name, b->name);
}

/* "tier 4", or "tier 3 60%, interpreter 35%" if no one category has nearly all of the time. */
static void add_categories(struct table *table, const struct row *row)
{
    enum category first = 0, second = 1;
    const nanos *time = row->self.category_time;
    for (enum category i = 1; i <= CATEGORY_UNKNOWN; i++) {
        if (time[i] > time[first]) {
            second = first;
            first = i;
        } else if (time[i] > time[second]) {
            second = i;
        }
    }
    if (share(time[first], row->self.value) >= 0.95)
        table_cell(table, "%s", category_title(first));
    else
        table_cell(table, "%s %.0f%%, %s %.0f%%", category_title(first),
                   100 * share(time[first], row->self.value), category_title(second),
                   100 * share(time[second], row->self.value));
}

/* "memcpy from A.f", or "memcpy from A.f 60%, B.g 30%" if no one caller has nearly all of it. */
static void add_name(struct table *table, const struct row *row)
{
    g_autoptr(GString) text = g_string_new(row->name);
    g_autoptr(GList) callers =
        row->callers ? g_list_sort(g_hash_table_get_values(row->callers), by_self_time) : NULL;
    size_t shown = 0;
    for (const GList *item = callers; item && shown < MAX_CALLERS; item = item->next, shown++) {
        const struct row *caller = item->data;
        double part = share(caller->self.value, row->self.value);
        if (shown > 0 && part < 0.1)
            break;
        g_string_append_printf(text, "%s%s", shown > 0 ? ", " : " from ", caller->name);
        if (part <= 0.95)
            g_string_append_printf(text, " %.0f%%", 100 * part);
    }
    table_cell(table, "%s", text->str);
}

static void write_rows(FILE *stream, const struct profile *profile, GHashTable *rows,
                       const char *title, const char *heading, size_t most)
{
    bool totals = g_str_equal(heading, "METHOD"),
         sites = knows_tiers(profile) && knows_sites(profile);
    const char *headings[6] = {totals ? ">SELF" : ">SHARE"}, **next = headings + 1;
    if (totals)
        *next++ = ">TOTAL";
    if (sites)
        *next++ = ">COUNTERS";
    if (knows_tiers(profile))
        *next++ = "WHERE";
    *next = heading;
    g_autoptr(Table) table = table_new_from(headings);
    nanos whole = profile->totals.value;
    g_autoptr(GList) sorted = g_list_sort(g_hash_table_get_values(rows), by_self_time);
    for (const GList *item = sorted; item && table_rows(table) < most; item = item->next) {
        const struct row *row = item->data;
        if (row->self.value == 0)
            break;
        add_share(table, row->self.value, whole);
        if (totals)
            add_share(table, row->total, whole);
        if (sites)
            add_counter_share(table, &row->self, whole);
        if (knows_tiers(profile))
            add_categories(table, row);
        add_name(table, row);
    }
    summary_section(stream, title, table);
}

static void add_leaf(GHashTable *rows, const struct aggregate *aggregate)
{
    const struct frame *leaf = aggregate->stack->frame;
    struct row *row = row_of(rows, leaf->name);
    add_self(row, aggregate);
    if (leaf->kind == FRAME_JAVA || leaf->kind == FRAME_MARK)
        return;
    const struct stack *caller = aggregate->stack;
    while (caller && caller->frame->kind != FRAME_JAVA)
        caller = caller->caller;
    if (!caller)
        return;
    row->callers = row->callers ?: rows_new();
    add_self(row_of(row->callers, caller->frame->name), aggregate);
}

static void write_methods(FILE *stream, const struct profile *profile)
{
    g_autoptr(GHashTable) rows = rows_new();
    for (guint i = 0; i < profile->aggregates->len; i++) {
        const struct aggregate *aggregate = profile->aggregates->pdata[i];
        add_leaf(rows, aggregate);
        for (const struct stack *at = aggregate->stack; at; at = at->caller) {
            struct row *row = row_of(rows, at->frame->name);
            row->total += row->last_seen == aggregate ? 0 : aggregate->value;
            row->last_seen = aggregate;
        }
    }
    write_rows(stream, profile, rows, "Top methods", "METHOD", MAX_METHODS);
}

static void write_threads(FILE *stream, const struct profile *profile)
{
    g_autoptr(GHashTable) rows = rows_new();
    for (guint i = 0; i < profile->aggregates->len; i++) {
        const struct aggregate *aggregate = profile->aggregates->pdata[i];
        add_self(row_of(rows, aggregate->thread_name), aggregate);
    }
    write_rows(stream, profile, rows, "Top threads", "THREAD", MAX_THREADS);
}

static void write_processes(FILE *stream, const struct profile *profile)
{
    g_autoptr(GHashTable) rows = rows_new();
    bool any_root = false;
    for (guint i = 0; i < profile->aggregates->len; i++) {
        const struct aggregate *aggregate = profile->aggregates->pdata[i];
        const struct frame *root = origin_root(aggregate->origin);
        add_self(row_of(rows, root ? root->name : "the command"), aggregate);
        any_root |= root != NULL;
    }
    if (!any_root)
        return;
    write_rows(stream, profile, rows, "Top processes", "PROCESS", MAX_PROCESSES);
}

static void write_profile(FILE *stream, const struct profile *profile,
                          const struct format_options *options)
{
    g_autofree char *counts = summary_counts(profile);
    fprintf(stream, "%s\n", counts);
    if (profile->totals.samples == 0 && options->is_partial)
        return;
    if (measures[profile->measure].has_states || measures[profile->measure].has_locks) {
        summary_write_waits(stream, profile);
        return;
    }
    if (measures[profile->measure].in_bytes) {
        summary_write_allocations(stream, profile);
        return;
    }
    if (profile->totals.samples == 0) {
        fputs("The JVM was idle: samples follow CPU time, so waiting threads give none.\n", stream);
        return;
    }
    if (knows_tiers(profile))
        write_tiers(stream, profile, options->tier_titles);
    if (profile->slices->len > 0 && measure_is_time(profile->measure) && knows_tiers(profile))
        write_periods(stream, profile);
    write_processes(stream, profile);
    if (profile->by_thread)
        write_threads(stream, profile);
    write_methods(stream, profile);
}

void summary_write(FILE *stream, const struct profile *profile,
                   const struct format_options *options)
{
    if (options->subject) {
        g_autofree char *printable = text_printable(options->subject);
        fprintf(stream, "%s\n", printable);
    }
    const struct profile *each;
    for (size_t i = 0; (each = format_profile(profile, options, i)); i++) {
        fputs(i > 0 ? "\n" : "", stream);
        write_profile(stream, each, options);
    }
}
