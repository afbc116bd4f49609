// SPDX-License-Identifier: MIT
/* Judging what jitctl says of an instruction by what an emulator did with it, for any ISA. */
#pragma once

#include <glib.h>

#include "isa/analysis/instruction.h"

enum {
    FLAGS = GPR_COUNT /* their place among the values */
};

struct state {
    uint64_t values[GPR_COUNT + 1];
    uint64_t pc;
    uint64_t address, size; /* of the first access */
    uint64_t stored;        /* a hash of the stores, or 0 */
};

/* Two runs of one instruction. The other began with the same values only in what it reads. */
struct trial {
    uint64_t bits;
    const struct instruction *said;
    struct state start, end, other_end;
};

/* Makes the three states ready to run. Each register then holds an address a little above `data`.
 */
void trial_prepare(struct trial *trial, GRand *random, uint64_t data, uint64_t flag_bits);

/* Checks all but the place and size of an access, which emulators report in their own ways. */
void trial_check(const struct trial *trial);

/* Whether it is said to be a plain load or store, and at which address. */
bool trial_accesses(const struct trial *trial, uint64_t *address);

#define expect(trial, condition)                                                                   \
    ((condition) ? (void)0 : fail_msg("%08lx: %s", (trial)->bits, #condition))

void state_note_access(struct state *state, uint64_t address, uint64_t size);
void state_note_store(struct state *state, uint64_t address, uint64_t value);

/* What the emulated memory holds. */
uint64_t data_at(uint64_t address);
