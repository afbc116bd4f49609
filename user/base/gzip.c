// SPDX-License-Identifier: MIT
#define ZLIB_CONST

#include "base/gzip.h"

#include <zlib.h>

enum {
    GZIP_WINDOW = MAX_WBITS + 16,
    MEMORY_LEVEL = 8,
    LEVEL = 4, /* higher ones take twice as long, for a few per cent */
};

GBytes *gzip_pack(const void *data, size_t size)
{
    z_stream stream = {.next_in = data, .avail_in = (uInt)size};
    if (size > INT32_MAX || deflateInit2(&stream, LEVEL, Z_DEFLATED, GZIP_WINDOW, MEMORY_LEVEL,
                                         Z_DEFAULT_STRATEGY) != Z_OK)
        g_error("out of memory");
    stream.avail_out = (uInt)deflateBound(&stream, size);
    uint8_t *packed = stream.next_out = g_malloc(stream.avail_out);
    deflate(&stream, Z_FINISH);
    deflateEnd(&stream);
    return g_bytes_new_take(g_realloc(packed, stream.total_out), stream.total_out);
}

GBytes *gzip_unpack(const void *data, size_t size, size_t limit)
{
    z_stream stream = {.next_in = data, .avail_in = (uInt)MIN(size, INT32_MAX)};
    if (inflateInit2(&stream, GZIP_WINDOW) != Z_OK)
        g_error("out of memory");
    g_autoptr(GByteArray) whole = g_byte_array_new();
    int result = Z_OK;
    while (result == Z_OK && whole->len <= limit) {
        uint8_t part[16384];
        stream.next_out = part;
        stream.avail_out = sizeof part;
        result = inflate(&stream, Z_NO_FLUSH);
        g_byte_array_append(whole, part, (guint)sizeof part - stream.avail_out);
    }
    inflateEnd(&stream);
    return result == Z_STREAM_END && whole->len <= limit
               ? g_byte_array_free_to_bytes(g_steal_pointer(&whole))
               : NULL;
}
