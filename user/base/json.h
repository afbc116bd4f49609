// SPDX-License-Identifier: MIT
/*
 * Printing JSON. Build values with Jansson, and take every string that comes from a target or a
 * user through json_text, since Jansson refuses what is not UTF-8.
 *
 * What is printed holds no raw control or format character, so it is safe on a terminal, and reals
 * have no trail of rounding noise. Write errors are left in the stream, for ferror.
 */
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "base/clock.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

/* A string with any malformed part replaced, or null for NULL. */
json_t *json_text(const char *text);

/* A real rounded to `decimals` places, or null if it is not finite. */
json_t *json_rounded(double value, int decimals);

/* A duration as seconds, and an instant of clock_now as seconds since the epoch. */
json_t *json_seconds(nanos duration);
json_t *json_instant(nanos instant);

/* An indented document, or one line that is flushed at once. Neither takes the reference. */
void json_print(FILE *stream, const json_t *value);
void json_print_line(FILE *stream, const json_t *value);

/* The value on one line, with `<` escaped too, so that it may stand in a page's script element.
 * Free it with g_free. */
char *json_compact(const json_t *value);
