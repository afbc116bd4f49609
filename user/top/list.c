// SPDX-License-Identifier: MIT
/* The list of JVMs, or of one JVM's methods or threads. Its name column comes last, and takes what
 * is left. */
#include "top/layout.h"

#include <math.h>

struct column {
    const char *heading;
    int width;
    size_t least_width; /* of the page, for this column to be shown */
    enum order order;   /* that sorts by it, or ORDER_COUNT */
};

struct cell {
    struct number_text text;
    enum colour colour;
};

enum {
    MAX_COLUMNS = 9
};

/* Each list ends with the name's column, whose width is 0. */
static const struct column row_columns[] = {
    {"SHARE", 6, 0, ORDER_CPU},       {"TIER", 5, 26, ORDER_TIER},
    {"CALLS/S", 8, 44, ORDER_CALLS},  {"LOOPS/S", 8, 76, ORDER_COUNT},
    {"COUNTERS", 9, 58, ORDER_COUNT}, {"METHOD", 0, 0, ORDER_NAME},
};

static const struct column thread_columns[] = {
    {"TID", 7, 60, ORDER_TIER},
    {"CPU", 6, 0, ORDER_CPU},
    {"STATE", 9, 30, ORDER_CALLS},
    {"THREAD", 0, 0, ORDER_NAME},
};

static const struct column jvm_columns[] = {
    {"PID", 7, 0, ORDER_TIER},      {"CPU", 5, 20, ORDER_CPU},
    {"INTERP", 7, 56, ORDER_COUNT}, {"TIER 1-3", 8, 40, ORDER_COUNT},
    {"TIER 4", 7, 48, ORDER_COUNT}, {"QUEUE", 6, 64, ORDER_CALLS},
    {"CODE", 6, 72, ORDER_COUNT},   {"JAVA", 9, 100, ORDER_COUNT},
    {"MAIN", 0, 0, ORDER_NAME},
};

G_GNUC_PRINTF(2, 3)
static struct cell cell(enum colour colour, const char *format, ...)
{
    struct cell made = {.colour = colour};
    va_list arguments;
    va_start(arguments, format);
    g_vsnprintf(made.text.text, sizeof made.text.text, format, arguments);
    va_end(arguments);
    return made;
}

static struct cell rate_cell(const struct top_row *row, double rate)
{
    if (isnan(rate))
        return cell(COLOUR_DIM, "%s", !row->method ? "" : row->counters == COUNTERS_ON ? "?" : "-");
    return (struct cell){rate_text(rate), COLOUR_PLAIN};
}

static struct cell share_cell(double share)
{
    return isnan(share) ? cell(COLOUR_DIM, "?") : (struct cell){share_text(share), COLOUR_PLAIN};
}

static void row_cells(const struct top_jvm *jvm, const struct top_row *row, struct cell *cells)
{
    static const struct cell states[] = {
        [COUNTERS_NONE] = {{"-"}, COLOUR_DIM},
        [COUNTERS_ON] = {{"on"}, COLOUR_PLAIN},
        [COUNTERS_PATCHED] = {{"patched"}, COLOUR_CYAN},
    };
    cells[0] = share_cell(top_share(jvm, row->cpu_time));
    if (!row->method)
        return;
    cells[1] = cell(category_colour(row->tier), "%u%c", row->tier, row->inlined ? 'i' : ' ');
    cells[2] = rate_cell(row, row->call_rate);
    cells[3] = rate_cell(row, row->loop_rate);
    cells[4] = states[row->counters];
}

static void jvm_cells(const struct top_jvm *jvm, struct cell *cells)
{
    const nanos *times = jvm->by_category;
    nanos baseline = times[CATEGORY_TIER1] + times[CATEGORY_TIER2] + times[CATEGORY_TIER3];
    cells[0] = cell(COLOUR_PLAIN, "%d", jvm->pid);
    cells[1] =
        jvm->exited ? cell(COLOUR_RED, "gone") : cell(COLOUR_PLAIN, "%.0f%%", jvm->cores * 100);
    cells[2] = share_cell(top_share(jvm, times[CATEGORY_INTERPRETER]));
    cells[3] = share_cell(top_share(jvm, baseline));
    cells[4] = share_cell(top_share(jvm, times[CATEGORY_TIER4]));
    cells[5] = (struct cell){queue_text(jvm->optimiser_queue), COLOUR_PLAIN};
    cells[6] = share_cell(code_share(&jvm->code));
    cells[7] =
        cell(COLOUR_PLAIN, "%.*s", (int)MIN(strspn(jvm->version, "0123456789._"), 9), jvm->version);
}

static void add_cells(struct page *page, const struct column *columns, const struct cell *cells)
{
    for (size_t i = 0; columns[i].width; i++)
        if (page->width >= columns[i].least_width)
            page_add(page, cells[i].colour, "%*s ", columns[i].width, cells[i].text.text);
    page_add(page, COLOUR_PLAIN, " ");
}

/* Leaves `kept` columns free, if there are plenty. */
static void add_name(struct page *page, enum colour colour, const char *name, size_t kept)
{
    size_t room = page_room(page);
    g_autofree char *fitted = name_fitted(name, room > 2 * kept ? room - kept : room);
    page_add(page, colour, "%s", fitted);
}

static void add_line(struct page *page, const struct column *columns, const struct cell *cells,
                     enum colour colour, const char *name)
{
    add_cells(page, columns, cells);
    add_name(page, colour, name, 0);
}

static void add_row(struct page *page, const struct top_jvm *jvm, const struct top_row *row)
{
    struct cell cells[MAX_COLUMNS] = {0};
    row_cells(jvm, row, cells);
    add_cells(page, row_columns, cells);

    double vague = row->cpu_time ? (double)row->vague_time / (double)row->cpu_time : 0;
    struct cell note =
        vague < 0.05 ? (struct cell){0} : cell(COLOUR_DIM, " [inlined in: %.0f%%]", 100 * vague);
    add_name(page, row->method ? COLOUR_PLAIN : COLOUR_DIM, row->name, strlen(note.text.text));
    page_add(page, note.colour, "%s", note.text.text);
    if (row->caller) {
        page_add(page, COLOUR_DIM, " from ");
        add_name(page, COLOUR_PLAIN, row->caller, 0);
    }
}

static void add_thread(struct page *page, const struct top_thread *thread)
{
    const struct cell cells[] = {
        cell(COLOUR_PLAIN, "%d", thread->tid),
        share_cell(thread->cores),
        thread->deadlocked
            ? cell(COLOUR_RED, "deadlock")
            : cell(thread->lock ? COLOUR_YELLOW : COLOUR_PLAIN, "%s", thread->state ?: "-"),
    };
    add_cells(page, thread_columns, cells);
    page_add(page, COLOUR_BOLD, "%s", thread->name);
    g_autofree char *owner =
        thread->owner ? g_strconcat(", held up by ", thread->owner, NULL) : g_strdup("");
    if (thread->method) {
        page_add(page, COLOUR_DIM, " in ");
        add_name(page, COLOUR_PLAIN, thread->method, strlen(owner));
    }
    page_add(page, COLOUR_YELLOW, "%s", owner);
}

static void add_headings(struct page *page, const struct column *columns,
                         const struct list_view *list, bool mark_order)
{
    struct cell cells[MAX_COLUMNS];
    size_t count = 0;
    do {
        const struct column *column = &columns[count];
        const char *mark = !mark_order || column->order != list->order ? ""
                           : list->reversed                            ? "^"
                                                                       : "*";
        cells[count] = cell(COLOUR_BOLD, "%s%s", mark, column->heading);
    } while (columns[count++].width);
    page_start_line(page, false);
    add_line(page, columns, cells, COLOUR_BOLD, cells[count - 1].text.text);
}

static const char *why_empty(struct view *view)
{
    if (view_list(view)->filter[0])
        return "Nothing matches the filter.";
    if (view->pid && view->by_thread)
        return "Its threads have not been read yet.";
    return view->pid ? "No samples: the JVM was idle." : "No JVM is running.";
}

void layout_list(struct page *page, struct view *view, bool with_cursor)
{
    const struct top_jvm *open = view_jvm(view);
    const struct column *columns = !view->pid        ? jvm_columns
                                   : view->by_thread ? thread_columns
                                                     : row_columns;
    const struct list_view *list = view_list(view);
    g_autoptr(GPtrArray) items = view_items(view);
    add_headings(page, columns, list, with_cursor);

    for (size_t i = list->first; i < items->len && i - list->first < view->page_lines; i++) {
        page_start_line(page, with_cursor && i == list->cursor);
        if (open && view->by_thread) {
            add_thread(page, items->pdata[i]);
        } else if (open) {
            add_row(page, open, items->pdata[i]);
        } else {
            const struct top_jvm *jvm = items->pdata[i];
            struct cell cells[MAX_COLUMNS] = {0};
            jvm_cells(jvm, cells);
            add_line(page, columns, cells, COLOUR_PLAIN, jvm->main);
        }
    }
    if (view->snapshot && items->len == 0) {
        page_start_line(page, false);
        page_add(page, COLOUR_DIM, "%s", why_empty(view));
    }
}
