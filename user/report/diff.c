// SPDX-License-Identifier: MIT
/*
 * ## diff
 *
 * The `samples` of both profiles, and `methods`, the largest change first. Each has `method`, and
 * `before`, `after` and `noise` from 0 to 1.
 */
#include "report/diff.h"

#include <math.h>

#include "base/json.h"
#include "base/text.h"
#include "formats/formats.h"
#include "formats/page.h"

enum {
    DECIMALS = 6
};

static const char *const sides[] = {"Before", "After"};
static const double least_shown = 0.0005; /* less would read as +0.0 */

static void add_row(struct table *table, const struct change *change)
{
    double growth = change->after - change->before;
    table_cell(table, "%+.1f", 100 * growth);
    if (fabs(growth) >= change->noise)
        table_colour(table, growth > 0 ? COLOUR_RED : COLOUR_GREEN);
    table_cell(table, "%.1f", 100 * change->noise);
    table_cell(table, "%s", change->before > 0 ? share_text(change->before).text : "-");
    table_cell(table, "%s", change->after > 0 ? share_text(change->after).text : "-");
    table_cell(table, "%s", change->method);
}

void diff_print(FILE *stream, const struct diff *diff)
{
    g_autoptr(Table) heads = table_new("", "", "");
    for (size_t i = 0; i < G_N_ELEMENTS(sides); i++) {
        g_autofree char *counts = summary_counts(diff->profiles[i]);
        table_cell(heads, "%s", sides[i]);
        table_cell(heads, "%s", diff->names[i]);
        table_cell(heads, "%s", counts);
    }
    table_print(heads, stream, 0);

    g_autoptr(Table) table = table_new(">CHANGE", ">NOISE", ">BEFORE", ">AFTER", "METHOD");
    size_t beyond_noise = 0;
    for (guint i = 0; i < diff->changes->len; i++) {
        const struct change *change = &g_array_index(diff->changes, struct change, i);
        double size = fabs(change->after - change->before);
        beyond_noise += size >= MAX(change->noise, least_shown);
        if (size >= least_shown && table_rows(table) < diff->rows)
            add_row(table, change);
    }
    if (table_rows(table) == 0) {
        fputs("\nNo method's own share has changed.\n", stream);
        return;
    }
    fputc('\n', stream);
    table_print(table, stream, 0);
    fprintf(stream, "\nOwn shares, and their changes in points. %s\n",
            beyond_noise ? "A change below its NOISE may be chance."
                         : "All are below their NOISE, so may be chance.");
}

void diff_print_json(FILE *stream, const struct diff *diff)
{
    json_t *methods = json_array();
    for (guint i = 0; i < diff->changes->len; i++) {
        const struct change *change = &g_array_index(diff->changes, struct change, i);
        json_array_append_new(methods,
                              json_pack("{so so so so}", "method", json_text(change->method),
                                        "before", json_rounded(change->before, DECIMALS), "after",
                                        json_rounded(change->after, DECIMALS), "noise",
                                        json_rounded(change->noise, DECIMALS)));
    }
    g_autoptr(json_t) result = json_pack(
        "{s{sI sI} so}", "samples", "before", (json_int_t)diff->profiles[0]->totals.samples,
        "after", (json_int_t)diff->profiles[1]->totals.samples, "methods", methods);
    json_print(stream, result);
}

void diff_write_page(FILE *stream, const struct diff *diff)
{
    g_autofree char *title = g_strdup_printf("From %s to %s", diff->names[0], diff->names[1]);
    page_begin(stream, title);
    flame_diff_write(stream, diff->profiles[0], diff->profiles[1]);
    page_end(stream);
}
