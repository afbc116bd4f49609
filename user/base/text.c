// SPDX-License-Identifier: MIT
#include "base/text.h"

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/lock.h"

/* Modified UTF-8 writes a character beyond the BMP as two three-byte surrogates. */
static bool is_surrogate_pair(const uint8_t *at, size_t left)
{
    return left >= 6 && at[0] == 0xed && (at[1] & 0xf0) == 0xa0 && (at[2] & 0xc0) == 0x80 &&
           at[3] == 0xed && (at[4] & 0xf0) == 0xb0 && (at[5] & 0xc0) == 0x80;
}

static gunichar surrogate_bits(const uint8_t *at)
{
    return (gunichar)(at[1] & 0x0f) << 6 | (at[2] & 0x3f);
}

char *text_from_java(const void *bytes, size_t length)
{
    const uint8_t *in = bytes;
    if (g_utf8_validate_len(bytes, length, NULL))
        return g_strndup(bytes, length);

    g_autoptr(GString) out = g_string_sized_new(length);
    for (size_t i = 0; i < length;) {
        if (is_surrogate_pair(in + i, length - i)) {
            gunichar bits = surrogate_bits(in + i) << 10 | surrogate_bits(in + i + 3);
            g_string_append_unichar(out, 0x10000 + bits);
            i += 6;
        } else {
            g_string_append_c(out, (char)in[i++]);
        }
    }
    return g_utf8_make_valid(out->str, (gssize)out->len);
}

/* Format characters include those that reverse the direction of what follows. */
static bool is_unprintable(gunichar character)
{
    GUnicodeType type = g_unichar_type(character);
    return type == G_UNICODE_CONTROL || type == G_UNICODE_FORMAT ||
           type == G_UNICODE_LINE_SEPARATOR || type == G_UNICODE_PARAGRAPH_SEPARATOR;
}

char *text_printable(const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    GString *out = g_string_new(NULL);
    for (const char *at = valid; *at; at = g_utf8_next_char(at)) {
        gunichar character = g_utf8_get_char(at);
        if (character == '\n')
            g_string_append(out, "\\n");
        else if (is_unprintable(character))
            g_string_append_printf(out, "\\u%04x", character);
        else
            g_string_append_unichar(out, character);
    }
    return g_string_free(out, FALSE);
}

/* GLib 2.74 can hand out a string that another thread has begun to free. */
static pthread_mutex_t interning = PTHREAD_MUTEX_INITIALIZER;

char *text_intern(const char *text)
{
    HOLD(&interning);
    return g_ref_string_new_intern(text);
}

void text_release(void *interned)
{
    HOLD(&interning);
    g_ref_string_release(interned);
}

bool text_has_prefix(const char *text, const char *const *prefixes)
{
    for (; prefixes && *prefixes; prefixes++)
        if (**prefixes == *text && g_str_has_prefix(text, *prefixes))
            return true;
    return false;
}
