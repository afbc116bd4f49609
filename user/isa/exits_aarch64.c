// SPDX-License-Identifier: MIT
/*
 * Both compilers drop a frame by reloading the frame pointer and the link register and moving the
 * stack pointer, in either order. The exit is the instruction after that rather than the `ret`,
 * which a safepoint poll between the two may bypass.
 */
#include "isa/exits.h"

#include <string.h>

enum {
    INSTRUCTION = 4,
    LINKAGE = 16, /* the frame pointer and the link register */
    LARGEST_SMALL_FRAME = 512,
    MAX_TAIL = 24,
    MAX_PROLOGUE = 32,
};

struct words {
    const uint8_t *bytes;
    size_t count;
};

/* 0, which is no instruction, outside the code. */
static uint32_t word_at(struct words code, size_t index)
{
    uint32_t word = 0;
    if (index < code.count)
        memcpy(&word, code.bytes + index * INSTRUCTION, sizeof word);
    return word;
}

static uint32_t add_to_sp(uint32_t size)
{
    return 0x910003ff | size << 10;
}

static bool ends_frame(uint32_t first, uint32_t second, uint32_t size)
{
    if (size <= LARGEST_SMALL_FRAME + LINKAGE && second == add_to_sp(size))
        return first ==
               (0xa9407bfd | ((size - LINKAGE) / 8 & 0x7f) << 15);      /* ldp fp, lr, [sp, N] */
    return second == 0xa8c17bfd &&                                      /* ldp fp, lr, [sp], 16 */
           (first == add_to_sp(size - LINKAGE) || first == 0x8b2863ff); /* add sp, sp, x8 */
}

/* Reads on from an exit to a return, or to a jump into the VM's unwinder. A body that holds a
 * method marked @ReservedStackAccess, as the JDK's locks are, first checks for an overflow into the
 * reserved stack. Its `b.lo` skips the handling of that. */
static bool read_tail(struct words code, size_t index, bool *throws)
{
    for (int count = 0; count < MAX_TAIL; count++) {
        uint32_t word = word_at(code, index), indirect = word & 0xfffffc1f;
        size_t target = index + (size_t)((int32_t)(word << 6) >> 6);
        *throws = indirect == 0xd61f0000 || (word >> 26 == 0x05 && target >= code.count);
        if (*throws || indirect == 0xd65f0000)
            return true;
        index += (word & 0xff00001f) == 0x54000003 ? (size_t)((int32_t)(word << 8) >> 13) : 1;
    }
    return false;
}

GArray *isa_find_exits(const uint8_t *bytes, uint32_t size, taddr address, uint32_t frame_size)
{
    GArray *exits = g_array_new(FALSE, FALSE, sizeof(struct body_exit));
    struct words code = {bytes, size / INSTRUCTION};
    for (size_t i = 2; i < code.count; i++) {
        struct body_exit exit = {address + i * INSTRUCTION, false};
        if (ends_frame(word_at(code, i - 2), word_at(code, i - 1), frame_size) &&
            read_tail(code, i, &exit.throws))
            g_array_append_val(exits, exit);
    }
    return exits;
}

/* A probe is `sub x9, sp, N; str xzr, [x9]`. */
uint32_t isa_skip_stack_probes(const uint8_t *bytes, uint32_t size)
{
    struct words code = {bytes, size / INSTRUCTION};
    for (uint32_t end = MAX_PROLOGUE; end >= 2; end--)
        if ((word_at(code, end - 2) & 0xff8003ff) == 0xd10003e9 &&
            word_at(code, end - 1) == 0xf900013f)
            return end * INSTRUCTION;
    return 0;
}

/* Such a call is `movz x8; movk x8, lsl 16; movk x8, lsl 32; blr x8`. */
taddr isa_last_vm_call(const uint8_t *bytes, uint32_t size, taddr address G_GNUC_UNUSED)
{
    static const uint32_t loads[] = {0xd2800008, 0xf2a00008, 0xf2c00008};
    struct words code = {bytes, size / INSTRUCTION};
    size_t end = code.count;
    while (end > 0 && word_at(code, end - 1) != 0xd63f0100)
        end--;

    taddr callee = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(loads); i++) {
        uint32_t word = word_at(code, end - 1 - G_N_ELEMENTS(loads) + i);
        if ((word & 0xffe0001f) != loads[i])
            return 0;
        callee |= (taddr)(word >> 5 & 0xffff) << 16 * i;
    }
    return callee;
}
