// SPDX-License-Identifier: MIT
#include "isa/frame.h"

#include "isa/x86_64/instruction.h"

enum {
    MAX_INSTRUCTION = 15,
    LONGEST_PROLOGUE = 160,
    LONGEST_LOOP = 4096,
};

static bool decode(struct memory *memory, taddr pc, struct instruction *instruction)
{
    uint8_t bytes[MAX_INSTRUCTION];
    return memory_read(memory, pc, bytes, sizeof bytes) &&
           instruction_decode(bytes, sizeof bytes, pc, instruction);
}

bool frame_is_made(struct memory *memory, taddr start, taddr pc)
{
    struct instruction instruction;
    if (decode(memory, pc, &instruction) && instruction.control == CONTROL_RETURN)
        return false;
    if (pc - start > LONGEST_PROLOGUE)
        return true;
    for (taddr at = start; at < pc; at += instruction.length)
        if (!decode(memory, at, &instruction) || instruction.destination == GPR_RSP)
            return true;
    return false;
}

/* cmp qword [rbp + disp8], -1 */
static bool is_poll_test(struct memory *memory, taddr pc)
{
    uint8_t bytes[5];
    return memory_read(memory, pc, bytes, sizeof bytes) && memcmp(bytes, "\x48\x83\x7d", 3) == 0 &&
           bytes[4] == 0xff;
}

static taddr only_poll(struct memory *memory, taddr start, taddr end)
{
    struct instruction instruction;
    taddr target = 0;
    unsigned polls = 0;
    for (taddr at = start, last = 0; at < end && decode(memory, at, &instruction);
         last = at, at += instruction.length) {
        if (instruction.control == CONTROL_BRANCH && last && is_poll_test(memory, last)) {
            target = (taddr)instruction.immediate;
            polls++;
        }
    }
    return polls == 1 ? target : 0;
}

taddr frame_loop_poll(struct memory *memory, taddr start, taddr pc, taddr end)
{
    struct instruction instruction;
    for (taddr at = pc; at < MIN(end, pc + LONGEST_LOOP) && decode(memory, at, &instruction) &&
                        instruction.control != CONTROL_RETURN;
         at += instruction.length) {
        taddr head = (taddr)instruction.immediate;
        if (instruction.control == CONTROL_BRANCH && head <= pc)
            return head >= start && at - head <= LONGEST_LOOP ? only_poll(memory, head, at) : 0;
    }
    return 0;
}

GArray *frame_callees(struct memory *memory, taddr start, size_t size)
{
    GArray *callees = g_array_new(FALSE, FALSE, sizeof(taddr));
    struct instruction instruction;
    for (taddr at = start; at - start < size && decode(memory, at, &instruction);
         at += instruction.length) {
        taddr target = (taddr)instruction.immediate;
        if (instruction.has_immediate &&
            (instruction.control == CONTROL_CALL || instruction.control == CONTROL_JUMP))
            g_array_append_val(callees, target);
    }
    return callees;
}
