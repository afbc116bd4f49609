// SPDX-License-Identifier: MIT
/*
 * ZGC's references. It moves objects while the application runs, and mends a reference only when
 * that is next used or marked. So even in a quiet VM, many lead to where their object once was.
 */
#pragma once

#include "runtime/hotspot/hotspot.h"

enum {
    ZGC_YOUNG,
    ZGC_OLD
};

struct zgc {
    bool in_use, generational;
    taddr mask; /* of the variable with the good colour, or without generations the bad ones */
    taddr bad_colours; /* as in struct reference_format */
    uint64_t offset_mask;
    taddr forwardings[2]; /* by generation: an array with a ZForwarding for each granule, or 0 */
    uint64_t start, alignment_shift, length, entries; /* offsets in a ZForwarding */
    taddr pages; /* JDK 11 has this array instead, and the offsets are in its ZPages */
    uint64_t page_type;
};

void zgc_read(struct zgc *zgc, const struct hotspot *vm, struct memory *memory);

/* Where the object of a coloured reference is now. */
taddr zgc_object(const struct zgc *zgc, struct memory *memory, uint64_t reference);

/* Whether a reference that a thread keeps to itself may be to `object`. With generations it has no
 * colour, which would tell whether it is out of date. */
bool zgc_may_be(const struct zgc *zgc, struct memory *memory, uint64_t reference, taddr object);
