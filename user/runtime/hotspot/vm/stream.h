// SPDX-License-Identifier: MIT
/* HotSpot's compressed streams: debug information, line tables and, from JDK 21, field lists. */
#pragma once

#include "runtime/hotspot/vm/tables.h"

struct stream {
    struct memory *memory;
    taddr at, end;
    bool avoids_zero; /* see stream_avoids_zero */
    bool failed;      /* a read passed the end or found no memory; later ones give 0 */
};

/* Whether this VM keeps the byte 0 out of its numbers, as it does from JDK 20. */
bool stream_avoids_zero(const struct tables *tables);

uint8_t stream_byte(struct stream *stream);
uint32_t stream_uint(struct stream *stream);
int32_t stream_int(struct stream *stream);
