// SPDX-License-Identifier: MIT
/* Lines of styled, printable text that fit a width: what `top` lays out, and a screen shows. */
#pragma once

#include "base/table.h"

struct span {
    char *text;
    enum colour colour;
};

struct line {
    GArray *spans; /* struct span */
    size_t width;
    bool highlighted; /* from edge to edge */
};

typedef struct page {
    size_t width, height; /* SIZE_MAX for no limit */
    GArray *lines;        /* struct line */
} Page;

struct page *page_new(size_t width, size_t height);
void page_free(struct page *page);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Page, page_free)

void page_start_line(struct page *page, bool highlighted);

/* Adds to the last line as much as fits. */
void page_add(struct page *page, enum colour colour, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* Adds a label and its value after a gap, or after `indent` blanks on a new line if they would not
 * fit on this one. */
void page_flow(struct page *page, size_t indent, const char *label, enum colour colour,
               const char *value);

/* The columns that are left on the last line. */
size_t page_room(const struct page *page);

/* Cuts or pads the page to this many lines. */
void page_set_lines(struct page *page, size_t count);

/* As plain text. */
void page_print(const struct page *page, FILE *stream);

/* The columns that the first character takes. */
size_t first_width(const char *text);

/* What is left of printable text without its first `columns`. */
const char *text_after(const char *text, size_t columns);

/* A dotted name, made printable and no wider than `width`: first its packages shrink to their
 * initials, then it loses its start. Free it with g_free. */
char *name_fitted(const char *name, size_t width);
