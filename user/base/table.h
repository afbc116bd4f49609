// SPDX-License-Identifier: MIT
/* Results for people: aligned tables, colour, and numbers as text. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

enum colour {
    COLOUR_PLAIN,
    COLOUR_BOLD,
    COLOUR_DIM,
    COLOUR_RED,
    COLOUR_GREEN,
    COLOUR_YELLOW,
    COLOUR_BLUE,
    COLOUR_MAGENTA,
    COLOUR_CYAN,
};

/* The code that switches to `colour`; "" unless the stream is a terminal and NO_COLOR is unset. */
const char *colour_code(FILE *stream, enum colour colour);

typedef struct table Table;

/* One heading a column. A leading '>' aligns the column to the right: `table_new(">PID", "MAIN")`.
 * If all headings are empty, their line is left out. */
#define table_new(...) table_new_from((const char *const[]){__VA_ARGS__, NULL})
struct table *table_new_from(const char *const *headings);
void table_free(struct table *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Table, table_free)

/* Adds the next cell, made printable. A row ends with its last column. */
void table_cell(struct table *table, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Colours the cell that was added last. */
void table_colour(struct table *table, enum colour colour);

size_t table_rows(const struct table *table);

/* Each line starts with `indent` blanks. No cell is ever cut. */
void table_print(const struct table *table, FILE *stream, int indent);

/* The terminal columns that printable text takes. */
size_t text_width(const char *text);

/* As in `printf("%s", count_text(n).text)`. */
struct number_text {
    char text[32];
};
struct number_text count_text(uint64_t count); /* 1,234,567 */
struct number_text rate_text(double rate);     /* 0.5, 12, 3.4k, 56M */
struct number_text share_text(double share);   /* 12.5% for 0.125; 0% for NaN, as from 0 / 0 */
struct number_text bytes_text(uint64_t bytes); /* 512 B, 1.5 MB; in powers of 1,024 */
