// SPDX-License-Identifier: MIT
#include "isa/registers.h"

#include <glib.h>
#include <sample.h>
#include <signal.h>
#include <string.h>

#include "isa/exit.h"

/* A sample has room for the last of them only, and unwinding needs no others. */
enum {
    FIRST_SAMPLED = REGISTER_PC + 1 - SAMPLE_REGISTER_WORDS
};

void registers_from_kernel(struct registers *registers, const uint64_t *words)
{
    *registers = (struct registers){
        .pc = words[REGISTER_PC - FIRST_SAMPLED],
        .sp = words[REGISTER_SP - FIRST_SAMPLED],
        .fp = words[REGISTER_FP - FIRST_SAMPLED],
        .first = FIRST_SAMPLED,
        .count = REGISTER_PC,
    };
    memcpy(registers->dwarf + FIRST_SAMPLED, words, (REGISTER_PC - FIRST_SAMPLED) * sizeof *words);
}

/* perf numbers them as DWARF does. */
const uint64_t registers_perf_mask = ((UINT64_C(1) << SAMPLE_REGISTER_WORDS) - 1) << FIRST_SAMPLED;

void registers_from_perf(struct registers *registers, const uint64_t *words)
{
    registers_from_kernel(registers, words);
}

/* The vDSO has no call frame information for it. The registers are saved in their DWARF order. */
struct recipe *signal_return_at(struct memory *memory, taddr pc)
{
    static const uint32_t sigreturn[] = {0xd2801168, 0xd4000001}; /* mov x8, #139; svc #0 */
    uint32_t code[3];
    if (!memory_read(memory, pc - sizeof *code, code, sizeof code) ||
        (memcmp(code, sigreturn, sizeof sigreturn) != 0 &&
         memcmp(code + 1, sigreturn, sizeof sigreturn) != 0))
        return NULL;

    size_t saved = sizeof(siginfo_t) + offsetof(ucontext_t, uc_mcontext.regs);
    struct move moves[CURSOR_REGISTERS] = {
        {MOVE_COPY, REGISTER_SCRATCH, REGISTER_SP, (int32_t)saved}};
    for (unsigned number = 0; number <= REGISTER_PC; number++)
        moves[number + 1] =
            (struct move){MOVE_LOAD, number, REGISTER_SCRATCH, (int32_t)(number * sizeof(taddr))};
    return recipe_new(moves, G_N_ELEMENTS(moves), REGISTER_BIT(REGISTER_SCRATCH) - 1);
}
