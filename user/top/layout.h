// SPDX-License-Identifier: MIT
/* Turns a view into lines. */
#pragma once

#include "top/page.h"
#include "top/view.h"

/* A whole screen, with a cursor and a help line. Sets the view's `page_lines`. */
struct page *layout_screen(struct view *view, size_t width, size_t height);

/* For a pipe: nothing is cut, and the list has at most `limit` lines. */
struct page *layout_plain(struct view *view, size_t limit);

/* The parts, for the two above. A list gets `page_lines` lines under its headings. */
void layout_header(struct page *page, const struct view *view);
void layout_list(struct page *page, struct view *view, bool with_cursor);

/* The colour of a tier or other category, the same in the header and the list. */
enum colour category_colour(enum category category);

/* The share of the code cache that is used, or NaN. */
double code_share(const struct code_space *code);

/* A compiler's queue length, "?", or "-" if the VM does not run it. */
struct number_text queue_text(int length);
