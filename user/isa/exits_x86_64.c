// SPDX-License-Identifier: MIT
/*
 * Both compilers drop a frame by `add rsp, size; pop rbp`. The exit is the instruction after that
 * rather than the `ret`, which a safepoint poll between the two may bypass.
 *
 * Searching for those bytes finds the exits behind jump tables too, as following control flow would
 * not. A chance match within an instruction is harmless: a breakpoint there is never hit.
 */
#include "isa/exits.h"

#include <string.h>

#include "isa/x86_64/instruction.h"

enum {
    LINKAGE = 16, /* the return address and rbp */
    MAX_TAIL = 12,
    MAX_PROLOGUE = 128,
};

static size_t encode_epilogue(uint8_t *bytes, uint32_t size)
{
    size_t length = 0;
    if (size > 0) {
        bool is_short = size <= INT8_MAX;
        memcpy(bytes, (uint8_t[]){0x48, is_short ? 0x83 : 0x81, 0xc4}, 3);
        memcpy(bytes + 3, &size, sizeof size);
        length = is_short ? 4 : 7;
    }
    bytes[length] = 0x5d;
    return length + 1;
}

static bool is_jump_if_below(const uint8_t *at)
{
    return at[0] == 0x72 || (at[0] == 0x0f && at[1] == 0x82);
}

/* Reads on from an exit to a return, or to a jump into the VM's unwinder. A body that holds a
 * method marked @ReservedStackAccess, as the JDK's locks are, first checks for an overflow into the
 * reserved stack. Its `jb` skips the handling of that. */
static bool read_tail(const uint8_t *bytes, size_t size, size_t offset, bool *throws)
{
    struct instruction instruction;
    for (int count = 0; count < MAX_TAIL && offset < size; count++) {
        if (!instruction_decode(bytes + offset, size - offset, offset, &instruction))
            return false;
        *throws = instruction.control == CONTROL_UNKNOWN ||
                  (instruction.control == CONTROL_JUMP && (uint64_t)instruction.immediate >= size);
        if (*throws || instruction.control == CONTROL_RETURN)
            return true;
        offset = is_jump_if_below(bytes + offset) ? (size_t)instruction.immediate
                                                  : offset + instruction.length;
    }
    return false;
}

GArray *isa_find_exits(const uint8_t *bytes, uint32_t size, taddr address, uint32_t frame_size)
{
    GArray *exits = g_array_new(FALSE, FALSE, sizeof(struct body_exit));
    uint8_t epilogue[8];
    size_t length = encode_epilogue(epilogue, frame_size - LINKAGE);
    for (const uint8_t *at = bytes;
         (at = memmem(at, (size_t)(bytes + size - at), epilogue, length));) {
        at += length;
        struct body_exit exit = {address + (taddr)(at - bytes), false};
        if (read_tail(bytes, size, (size_t)(at - bytes), &exit.throws))
            g_array_append_val(exits, exit);
    }
    return exits;
}

/* The last probe is `mov [rsp - N], eax`, and `push rbp` follows it. */
uint32_t isa_skip_stack_probes(const uint8_t *bytes, uint32_t size)
{
    for (uint32_t end = 7; end < MIN(size, MAX_PROLOGUE); end++)
        if (memcmp(bytes + end - 7, "\x89\x84\x24", 3) == 0 &&
            memcmp(bytes + end - 1, "\xff\x55", 2) == 0)
            return end;
    return 0;
}

/* Reads on to a call: a direct one, or one through a register that was loaded just before. */
static taddr next_callee(const uint8_t *bytes, size_t size, size_t offset, taddr address)
{
    struct instruction instruction;
    taddr loaded = 0;
    for (int count = 0; count < MAX_TAIL && offset < size; count++) {
        const uint8_t *at = bytes + offset;
        if (!instruction_decode(at, size - offset, address + offset, &instruction))
            return 0;
        if (instruction.control == CONTROL_CALL)
            return at[0] == 0xe8 ? (taddr)instruction.immediate : loaded;
        loaded = 0;
        if (instruction.length == 10 && (at[0] & 0xfe) == 0x48 && (at[1] & 0xf8) == 0xb8)
            memcpy(&loaded, at + 2, sizeof loaded);
        offset += instruction.length;
    }
    return 0;
}

/* Such a call begins with `mov rdi, r15`, which passes the thread. */
taddr isa_last_vm_call(const uint8_t *bytes, uint32_t size, taddr address)
{
    for (size_t end = size; end >= 3; end--)
        if (memcmp(bytes + end - 3, "\x49\x8b\xff", 3) == 0)
            return next_callee(bytes, size, end, address);
    return 0;
}
