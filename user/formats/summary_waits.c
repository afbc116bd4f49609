// SPDX-License-Identifier: MIT
#include "formats/summary_waits.h"

#include "base/text.h"
#include "profile/code_owner.h"

enum {
    MAX_ROWS = 15,
    INDENT = 2
};

/* The cells that name a row, between tabs; or NULL to leave the samples out. */
typedef char *row_namer(const struct aggregate *aggregate);

struct row {
    char *cells;
    nanos time;
};

void summary_section(FILE *stream, const char *title, const struct table *table)
{
    fprintf(stream, "\n%s%s%s\n", colour_code(stream, COLOUR_BOLD), title,
            colour_code(stream, COLOUR_PLAIN));
    table_print(table, stream, INDENT);
}

static char *cells(const char *first, const char *second)
{
    g_autofree char *a = text_printable(first), *b = second ? text_printable(second) : NULL;
    return g_strjoin("\t", a, b, NULL);
}

static char *by_state(const struct aggregate *aggregate)
{
    return cells(java_state_name(aggregate->state), NULL);
}

static char *by_place(const struct aggregate *aggregate)
{
    if (stack_own_method(aggregate->stack)->kind != FRAME_JAVA)
        return cells(java_state_name(aggregate->state), "[no Java frame]");
    bool waits = aggregate->state != JAVA_RUNNING && aggregate->state != JAVA_RUNNABLE;
    g_autofree char *place = stack_place(aggregate->stack, waits);
    return cells(java_state_name(aggregate->state), place);
}

static char *by_thread(const struct aggregate *aggregate)
{
    return cells(java_state_name(aggregate->state), aggregate->thread_name);
}

static char *by_process(const struct aggregate *aggregate)
{
    const struct frame *root = origin_root(aggregate->origin);
    return root ? cells(root->name, NULL) : NULL;
}

static char *by_class_and_place(const struct aggregate *aggregate)
{
    g_autofree char *place = stack_place(aggregate->stack, true);
    return cells(aggregate->class_name ?: "unknown", place);
}

static char *by_owner(const struct aggregate *aggregate)
{
    g_autofree char *place = aggregate->owner ? stack_place(aggregate->owner, false) : NULL;
    return cells(aggregate->class_name ?: "unknown", place ?: "unknown");
}

static char *by_class(const struct aggregate *aggregate)
{
    return cells(aggregate->class_name ?: "unknown", NULL);
}

static char *by_thread_alone(const struct aggregate *aggregate)
{
    return cells(aggregate->thread_name, NULL);
}

static int by_time(gconstpointer left, gconstpointer right)
{
    const struct row *a = left, *b = right;
    return a->time != b->time ? (a->time < b->time) - (a->time > b->time)
                              : strcmp(a->cells, b->cells);
}

static GHashTable *add_up(const struct profile *profile, row_namer *name)
{
    GHashTable *rows = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    for (guint i = 0; i < profile->aggregates->len; i++) {
        const struct aggregate *aggregate = profile->aggregates->pdata[i];
        g_autofree char *key = aggregate->idle ? NULL : name(aggregate);
        if (!key)
            continue;
        struct row *row = g_hash_table_lookup(rows, key);
        if (!row) {
            row = g_memdup2(&(struct row){g_steal_pointer(&key), 0}, sizeof *row);
            g_hash_table_insert(rows, row->cells, row);
        }
        row->time += aggregate->value;
    }
    return rows;
}

/* THREADS is how many were there on average. */
static void write_rows(FILE *stream, const struct profile *profile, const char *title,
                       row_namer *name, const char *first, const char *second)
{
    g_autoptr(GHashTable) rows = add_up(profile, name);
    g_autoptr(GList) sorted = g_list_sort(g_hash_table_get_values(rows), by_time);
    bool in_bytes = measures[profile->measure].in_bytes;
    const char *amount = in_bytes ? ">BYTES" : ">TIME", *rate = in_bytes ? ">A SECOND" : ">THREADS";
    g_autoptr(Table) table = table_new(">SHARE", amount, rate, first, second);
    double whole = (double)(profile->totals.value - profile->totals.idle_time);
    for (const GList *item = sorted; item && table_rows(table) < MAX_ROWS; item = item->next) {
        const struct row *row = item->data;
        table_cell(table, "%s", share_text((double)row->time / whole).text);
        table_cell(table, "%s", measure_text(profile->measure, row->time).text);
        double each = (double)row->time / (double)MAX(profile->end - profile->start, 1);
        if (profile->end <= profile->start)
            table_cell(table, "?");
        else if (in_bytes)
            table_cell(table, "%s", bytes_text((uint64_t)MIN(each * (double)SECOND, 1e18)).text);
        else
            table_cell(table, "%.2f", each);
        g_auto(GStrv) texts = g_strsplit(row->cells, "\t", -1);
        for (char **text = texts; *text; text++)
            table_cell(table, "%s", *text);
    }
    if (sorted)
        summary_section(stream, title, table);
}

void summary_write_waits(FILE *stream, const struct profile *profile)
{
    const struct totals *totals = &profile->totals;
    if (totals->idle_time > 0)
        fprintf(stream, "Left out: %s in which threads waited for work. --idle shows it.\n",
                duration_text(totals->idle_time).text);
    if (measures[profile->measure].has_locks) {
        if (totals->samples == 0)
            fputs("No thread was seen to wait for a lock.\n", stream);
        write_rows(stream, profile, "What the owners were doing", by_owner, "LOCK", "OWNER");
        write_rows(stream, profile, "Who waited", by_class_and_place, "LOCK", "WAITER");
    } else {
        write_rows(stream, profile, "Time by state", by_state, "STATE", NULL);
        write_rows(stream, profile, "Top places", by_place, "STATE", "METHOD");
    }
    write_rows(stream, profile, "Top processes", by_process, "PROCESS", NULL);
    if (profile->by_thread)
        write_rows(stream, profile, "Top threads", by_thread, "STATE", "THREAD");
}

void summary_write_allocations(FILE *stream, const struct profile *profile)
{
    if (profile->totals.samples == 0)
        fputs("No allocation was seen.\n", stream);
    write_rows(stream, profile, "Top classes", by_class, "CLASS", NULL);
    write_rows(stream, profile, "Top places", by_class_and_place, "CLASS", "METHOD");
    write_rows(stream, profile, "Top processes", by_process, "PROCESS", NULL);
    if (profile->by_thread)
        write_rows(stream, profile, "Top threads", by_thread_alone, "THREAD", NULL);
}
