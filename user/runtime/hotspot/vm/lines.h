// SPDX-License-Identifier: MIT
/* A method's bytecodes and the source lines that they came from. */
#pragma once

#include "runtime/hotspot/hotspot.h"

struct line_layout {
    struct field method_const, flags, code_size;
    uint64_t header_size; /* of a ConstMethod; the bytecodes and then the lines follow it */
    bool avoids_zero;
};

/* Fails with a clause that names what is missing. */
bool line_layout_resolve(struct line_layout *layout, const struct tables *tables, GError **error);

/* Where a Method's bytecodes are. False if it cannot be read. A native method has none. */
bool method_bytecodes(const struct line_layout *layout, struct memory *memory, taddr method,
                      taddr *start, uint32_t *size);

/* The line of a bytecode index, or 0 if it is unknown. Give it a cache: it reads byte by byte. */
int32_t method_line(const struct line_layout *layout, struct memory *memory, taddr method,
                    int32_t bci);
