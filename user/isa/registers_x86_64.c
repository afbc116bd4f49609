// SPDX-License-Identifier: MIT
#include "isa/registers.h"

#include <asm/ptrace.h>
#include <stddef.h>

#include "isa/exit.h"

#define WORD(name) (offsetof(struct pt_regs, name) / sizeof(uint64_t))

static const uint8_t by_dwarf_number[] = {
    WORD(rax), WORD(rdx), WORD(rcx), WORD(rbx), WORD(rsi), WORD(rdi),
    WORD(rbp), WORD(rsp), WORD(r8),  WORD(r9),  WORD(r10), WORD(r11),
    WORD(r12), WORD(r13), WORD(r14), WORD(r15), WORD(rip),
};

void registers_from_kernel(struct registers *registers, const uint64_t *words)
{
    *registers = (struct registers){
        .pc = words[WORD(rip)],
        .sp = words[WORD(rsp)],
        .fp = words[WORD(rbp)],
        .count = sizeof by_dwarf_number,
    };
    for (unsigned i = 0; i < registers->count; i++)
        registers->dwarf[i] = words[by_dwarf_number[i]];
}

/* perf's numbers up to the pc, and those from r8 on. */
const uint64_t registers_perf_mask = 0xff01ff;

void registers_from_perf(struct registers *registers, const uint64_t *words)
{
    static const uint8_t places[] = {
        WORD(rax), WORD(rbx), WORD(rcx), WORD(rdx), WORD(rsi), WORD(rdi),
        WORD(rbp), WORD(rsp), WORD(rip), WORD(r8),  WORD(r9),  WORD(r10),
        WORD(r11), WORD(r12), WORD(r13), WORD(r14), WORD(r15),
    };
    uint64_t saved[sizeof(struct pt_regs) / sizeof *words] = {0};
    for (size_t i = 0; i < sizeof places; i++)
        saved[places[i]] = words[i];
    registers_from_kernel(registers, saved);
}

/* The C library describes its own in its call frame information. */
struct recipe *signal_return_at(struct memory *memory G_GNUC_UNUSED, taddr pc G_GNUC_UNUSED)
{
    return NULL;
}
