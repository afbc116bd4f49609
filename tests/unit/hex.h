// SPDX-License-Identifier: MIT
#pragma once

#include <glib.h>
#include <stdint.h>

/* The bytes of pairs of digits, between which there may be spaces. Free them with g_free. */
static inline uint8_t *bytes_of_hex(const char *hex, uint32_t *size)
{
    uint8_t *bytes = g_malloc(strlen(hex));
    *size = 0;
    for (const char *at = hex; *at; at += *at == ' ' ? 1 : 2)
        if (*at != ' ')
            bytes[(*size)++] = g_ascii_xdigit_value(at[0]) << 4 | g_ascii_xdigit_value(at[1]);
    return bytes;
}
