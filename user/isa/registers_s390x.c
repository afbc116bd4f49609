// SPDX-License-Identifier: MIT
#include "isa/registers.h"

#include <glib.h>
#include <signal.h>
#include <string.h>

#include "isa/exit.h"

enum {
    GPRS = 16,
    PSW_ADDRESS_WORD = 2, /* in a struct pt_regs; the general registers follow */
    PERF_PC = 33,
};

static void take(struct registers *registers, taddr pc, const uint64_t *gprs)
{
    *registers = (struct registers){pc, gprs[REGISTER_SP], gprs[REGISTER_FP], .count = GPRS};
    memcpy(registers->dwarf, gprs, GPRS * sizeof *gprs);
}

void registers_from_kernel(struct registers *registers, const uint64_t *words)
{
    take(registers, words[PSW_ADDRESS_WORD], words + PSW_ADDRESS_WORD + 1);
}

const uint64_t registers_perf_mask = ((1 << GPRS) - 1) | UINT64_C(1) << PERF_PC;

void registers_from_perf(struct registers *registers, const uint64_t *words)
{
    take(registers, words[GPRS], words);
}

/* The vDSO has no call frame information for it. Above the handler's save area lie one word, the
 * signal's details, and the context. */
struct recipe *signal_return_at(struct memory *memory, taddr pc)
{
    if (memory_u16(memory, pc) != 0x0aad) /* svc 173 */
        return NULL;
    size_t context = CFA_ABOVE_CALLER + sizeof(taddr) + sizeof(siginfo_t);
    size_t saved = context + offsetof(ucontext_t, uc_mcontext.gregs);
    struct move moves[GPRS + 2] = {
        {MOVE_COPY, REGISTER_SCRATCH, REGISTER_SP, (int32_t)saved},
        {MOVE_LOAD, REGISTER_PC, REGISTER_SCRATCH, -(int32_t)sizeof(taddr)},
    };
    for (unsigned number = 0; number < GPRS; number++)
        moves[number + 2] =
            (struct move){MOVE_LOAD, number, REGISTER_SCRATCH, (int32_t)(number * sizeof(taddr))};
    return recipe_new(moves, G_N_ELEMENTS(moves), REGISTER_BIT(REGISTER_SCRATCH) - 1);
}
