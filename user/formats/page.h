// SPDX-License-Identifier: MIT
/* A self-contained HTML page, in a light and a dark theme. Its policy lets it load nothing. */
#pragma once

#include <glib.h>
#include <stdio.h>

/* Writes all that comes before the page's own content, with `title` as its heading. */
void page_begin(FILE *stream, const char *title);
void page_end(FILE *stream);

/* Writes markup, in which each %s stands for an argument that is made printable and escaped, so it
 * is safe in an element and in a quoted attribute. There is no other conversion but %%.
 * The classes of assets/page.css are there to use. */
void page_printf(FILE *stream, const char *markup, ...) G_GNUC_PRINTF(2, 3);

/* Writes text in which what stands between backquotes is set as code. */
void page_write_prose(FILE *stream, const char *text);
