// SPDX-License-Identifier: MIT
#include "base/table.h"

#include <inttypes.h>
#include <unistd.h>

#include "base/text.h"

struct cell {
    char *text;
    enum colour colour;
};

struct table {
    size_t columns;
    bool *to_right;
    bool has_headings;
    GArray *cells; /* struct cell, row by row, the headings first */
};

const char *colour_code(FILE *stream, enum colour colour)
{
    static const char *const codes[] = {
        [COLOUR_PLAIN] = "\033[0m", [COLOUR_BOLD] = "\033[1m",     [COLOUR_DIM] = "\033[2m",
        [COLOUR_RED] = "\033[31m",  [COLOUR_GREEN] = "\033[32m",   [COLOUR_YELLOW] = "\033[33m",
        [COLOUR_BLUE] = "\033[34m", [COLOUR_MAGENTA] = "\033[35m", [COLOUR_CYAN] = "\033[36m",
    };
    const char *refusal = g_getenv("NO_COLOR");
    bool refused = (refusal && *refusal) || g_strcmp0(g_getenv("TERM"), "dumb") == 0;
    return !refused && isatty(fileno(stream)) ? codes[colour] : "";
}

static void clear_cell(void *cell)
{
    g_free(((struct cell *)cell)->text);
}

struct table *table_new_from(const char *const *headings)
{
    struct table *table = g_new0(struct table, 1);
    table->columns = g_strv_length((char **)headings);
    table->to_right = g_new0(bool, table->columns);
    table->cells = g_array_new(FALSE, FALSE, sizeof(struct cell));
    g_array_set_clear_func(table->cells, clear_cell);

    for (size_t i = 0; i < table->columns; i++) {
        table->to_right[i] = headings[i][0] == '>';
        const char *heading = headings[i] + table->to_right[i];
        table->has_headings |= *heading != '\0';
        table_cell(table, "%s", heading);
        table_colour(table, COLOUR_BOLD);
    }
    return table;
}

void table_free(struct table *table)
{
    if (!table)
        return;
    g_array_unref(table->cells);
    g_free(table->to_right);
    g_free(table);
}

void table_cell(struct table *table, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    struct cell cell = {.text = text_printable(text)};
    g_array_append_val(table->cells, cell);
}

void table_colour(struct table *table, enum colour colour)
{
    g_array_index(table->cells, struct cell, table->cells->len - 1).colour = colour;
}

size_t table_rows(const struct table *table)
{
    return table->cells->len / table->columns - 1;
}

size_t text_width(const char *text)
{
    size_t width = 0;
    for (const char *at = text; *at; at = g_utf8_next_char(at)) {
        gunichar character = g_utf8_get_char(at);
        if (!g_unichar_iszerowidth(character))
            width += g_unichar_iswide(character) ? 2 : 1;
    }
    return width;
}

/* Blanks are owed until text follows them, so that no line ends in any. */
static void print_row(const struct table *table, const struct cell *cells, const size_t *widths,
                      FILE *stream, size_t owed)
{
    for (size_t i = 0; i < table->columns; i++) {
        const struct cell *cell = &cells[i];
        size_t padding = widths[i] - text_width(cell->text);
        owed += table->to_right[i] ? padding : 0;
        if (*cell->text) {
            bool coloured = cell->colour != COLOUR_PLAIN;
            fprintf(stream, "%*s%s%s%s", (int)owed, "",
                    coloured ? colour_code(stream, cell->colour) : "", cell->text,
                    coloured ? colour_code(stream, COLOUR_PLAIN) : "");
            owed = 0;
        }
        owed += (table->to_right[i] ? 0 : padding) + 2;
    }
    fputc('\n', stream);
}

void table_print(const struct table *table, FILE *stream, int indent)
{
    const struct cell *cells = &g_array_index(table->cells, struct cell, 0);
    g_autofree size_t *widths = g_new0(size_t, table->columns);
    for (size_t i = 0; i < table->cells->len; i++) {
        size_t width = text_width(cells[i].text);
        widths[i % table->columns] = MAX(widths[i % table->columns], width);
    }
    for (size_t row = table->has_headings ? 0 : 1; row <= table_rows(table); row++)
        print_row(table, &cells[row * table->columns], widths, stream, (size_t)indent);
}

G_GNUC_PRINTF(1, 2)
static struct number_text number_text(const char *format, ...)
{
    struct number_text result;
    va_list arguments;
    va_start(arguments, format);
    g_vsnprintf(result.text, sizeof result.text, format, arguments);
    va_end(arguments);
    return result;
}

struct number_text count_text(uint64_t count)
{
    if (count < 1000)
        return number_text("%" PRIu64, count);
    return number_text("%s,%03" PRIu64, count_text(count / 1000).text, count % 1000);
}

struct number_text rate_text(double rate)
{
    static const char *const units[] = {"", "k", "M", "G", "T"};
    size_t unit = 0;
    for (; rate >= 999.5 && unit + 1 < G_N_ELEMENTS(units); unit++)
        rate /= 1000;
    return rate > 0 ? number_text("%.*f%s", rate < 9.95, rate, units[unit]) : number_text("0");
}

struct number_text share_text(double share)
{
    if (!(share > 0))
        return number_text("0%%");
    return share < 0.0005 ? number_text("<0.1%%") : number_text("%.1f%%", share * 100);
}

struct number_text bytes_text(uint64_t bytes)
{
    static const char *const units[] = {"B", "KB", "MB", "GB", "TB", "PB", "EB"};
    double size = (double)bytes;
    size_t unit = 0;
    for (; size >= 1023.5; unit++)
        size /= 1024;
    return number_text("%.*f %s", unit > 0 && size < 99.95, size, units[unit]);
}
