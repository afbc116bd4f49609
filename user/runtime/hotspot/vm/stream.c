// SPDX-License-Identifier: MIT
#include "runtime/hotspot/vm/stream.h"

enum {
    MAX_BYTES = 5,
    FIRST_CONTINUING_BYTE = 192,
    BITS_PER_BYTE = 6
};

/* No table shows the encoding, but the code cache's sweeper left in the same release. */
bool stream_avoids_zero(const struct tables *tables)
{
    return !tables_field(tables, "nmethod::_stack_traversal_mark").exists;
}

uint8_t stream_byte(struct stream *stream)
{
    uint8_t byte = 0;
    if (stream->failed || stream->at >= stream->end ||
        !memory_read(stream->memory, stream->at++, &byte, 1))
        stream->failed = true;
    return byte;
}

uint32_t stream_uint(struct stream *stream)
{
    uint32_t sum = 0;
    for (unsigned i = 0; i < MAX_BYTES; i++) {
        uint32_t byte = stream_byte(stream);
        stream->failed |= byte < stream->avoids_zero;
        sum += (byte - stream->avoids_zero) << (BITS_PER_BYTE * i);
        if (byte < FIRST_CONTINUING_BYTE)
            break;
    }
    return stream->failed ? 0 : sum;
}

int32_t stream_int(struct stream *stream)
{
    uint32_t folded = stream_uint(stream);
    return (int32_t)((folded >> 1) ^ -(folded & 1));
}
