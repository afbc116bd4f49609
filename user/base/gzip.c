// SPDX-License-Identifier: MIT
#define ZLIB_CONST

#include "base/gzip.h"

#include <zlib.h>

#include "base/table.h"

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

/* Profiles as text shrink up to about a hundredfold, and a run of one byte a thousandfold. */
enum {
    MAX_RATIO = 300,
    ALWAYS_ALLOWED = 8 << 20
};

size_t gzip_plausible_size(size_t packed)
{
    return ALWAYS_ALLOWED + MAX_RATIO * packed;
}

static bool inflate_all(z_stream *stream, GByteArray *out, size_t limit, bool wary, GError **error)
{
    size_t size = stream->avail_in;
    for (;;) {
        uint8_t part[16384];
        stream->next_out = part;
        stream->avail_out = sizeof part;
        int status = inflate(stream, Z_NO_FLUSH);
        g_byte_array_append(out, part, (guint)sizeof part - stream->avail_out);
        if (out->len > limit || (wary && out->len > gzip_plausible_size(size - stream->avail_in)))
            return fail(error,
                        "it unpacks to more than %s, as a decompression bomb would; if you trust "
                        "it, unpack it with gunzip first",
                        bytes_text(MIN(out->len, limit)).text);
        if (status == Z_STREAM_END && stream->avail_in == 0)
            return true;
        if (status == Z_STREAM_END)
            status = inflateReset(stream);
        if (status == Z_BUF_ERROR)
            return fail(error, "it is cut short: its gzip data has no end");
        if (status != Z_OK)
            return fail(error, "its gzip data is damaged (%s)", stream->msg ?: zError(status));
    }
}

static GBytes *unpack(const void *data, size_t size, size_t limit, bool wary, GError **error)
{
    z_stream stream = {.next_in = data, .avail_in = (uInt)MIN(size, INT32_MAX)};
    if (inflateInit2(&stream, GZIP_WINDOW) != Z_OK)
        g_error("out of memory");
    g_autoptr(GByteArray) out = g_byte_array_new();
    bool whole = inflate_all(&stream, out, MIN(limit, INT32_MAX), wary, error);
    inflateEnd(&stream);
    return whole ? g_byte_array_free_to_bytes(g_steal_pointer(&out)) : NULL;
}

GBytes *gzip_unpack(const void *data, size_t size, size_t limit)
{
    return unpack(data, size, limit, false, NULL);
}

GBytes *gzip_unpack_untrusted(const void *data, size_t size, size_t limit, GError **error)
{
    return unpack(data, size, limit, true, error);
}
