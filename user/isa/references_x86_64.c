// SPDX-License-Identifier: MIT
#include <string.h>

#include "isa/references.h"

/* Both kinds of instruction end in a displacement from their own end. */
void references_find(const uint8_t *code, size_t size, taddr start, taddr target, GArray *places)
{
    int32_t displacement;
    for (size_t at = 0; at + sizeof displacement <= size; at++) {
        memcpy(&displacement, code + at, sizeof displacement);
        if (start + at + sizeof displacement + (taddr)(int64_t)displacement == target)
            g_array_append_vals(places, &(taddr){start + at}, 1);
    }
}

taddr probe_point(struct memory *memory, taddr function)
{
    const uint32_t endbr64 = 0xfa1e0ff3;
    return function + (memory_u32(memory, function) == endbr64 ? sizeof endbr64 : 0);
}
