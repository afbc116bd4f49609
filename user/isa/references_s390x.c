// SPDX-License-Identifier: MIT
#include "isa/references.h"

#include "isa/s390x/instruction.h"

/* larl, brcl, brasl and lgrl. */
static bool names_a_place(uint64_t bits)
{
    unsigned opcode = z_field(bits, 0, 16) & 0xff0f;
    return opcode == 0xc000 || opcode == 0xc004 || opcode == 0xc005 || opcode == 0xc408;
}

void references_find(const uint8_t *code, size_t size, taddr start, taddr target, GArray *places)
{
    for (size_t at = 0; at < size; at += HALFWORD) {
        uint64_t bits = z_bits(code + at, size - at);
        int64_t distance = HALFWORD * (int64_t)(int32_t)z_field(bits, 16, 32);
        if (names_a_place(bits) && start + at + (taddr)distance == target)
            g_array_append_vals(places, &(taddr){start + at}, 1);
    }
}

taddr probe_point(G_GNUC_UNUSED struct memory *memory, taddr function)
{
    return function;
}
