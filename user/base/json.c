// SPDX-License-Identifier: MIT
#include "base/json.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

/* Enough for an instant to a hundredth of a millisecond, and too few to show binary rounding. */
#define FLAGS (JSON_ENCODE_ANY | JSON_REAL_PRECISION(15))

json_t *json_text(const char *text)
{
    if (!text)
        return json_null();
    g_autofree char *valid = text_from_java(text, strlen(text));
    return json_string_nocheck(valid);
}

json_t *json_rounded(double value, int decimals)
{
    double scale = pow(10, decimals);
    double rounded = round(value * scale) / scale;
    return isfinite(rounded) ? json_real(rounded) : json_null();
}

json_t *json_seconds(nanos duration)
{
    return json_real(to_seconds(duration));
}

json_t *json_instant(nanos instant)
{
    return json_real(to_seconds(clock_to_epoch(instant)));
}

static void append_escape(GString *out, gunichar character)
{
    if (character > 0xffff) {
        character -= 0x10000;
        g_string_append_printf(out, "\\u%04x", 0xd800 + (character >> 10));
        character = 0xdc00 + (character & 0x3ff);
    }
    g_string_append_printf(out, "\\u%04x", character);
}

/* Jansson escapes only C0. Whatever is escaped here can occur nowhere but in a string. */
static char *dump(const json_t *value, size_t flags, bool for_page)
{
    char *plain = json_dumps(value, flags | FLAGS);
    if (!plain)
        return g_strdup("null");

    GString *out = g_string_sized_new(strlen(plain));
    for (const char *at = plain; *at; at = g_utf8_next_char(at)) {
        gunichar character = g_utf8_get_char(at);
        bool hidden = character >= 0x7f && !g_unichar_isprint(character);
        if (hidden || character == 0x2028 || character == 0x2029 || (for_page && character == '<'))
            append_escape(out, character);
        else if (character < 0x80)
            g_string_append_c(out, *at);
        else
            g_string_append_unichar(out, character);
    }
    free(plain);
    return g_string_free(out, FALSE);
}

void json_print(FILE *stream, const json_t *value)
{
    g_autofree char *text = dump(value, JSON_INDENT(2), false);
    fprintf(stream, "%s\n", text);
}

void json_print_line(FILE *stream, const json_t *value)
{
    g_autofree char *text = dump(value, 0, false);
    fprintf(stream, "%s\n", text);
    fflush(stream);
}

char *json_compact(const json_t *value)
{
    return dump(value, JSON_COMPACT, true);
}
