// SPDX-License-Identifier: MIT
/* A thread's user registers, on any ISA. */
#pragma once

#include "base/address.h"

enum {
    MAX_REGISTERS = 32
};

struct registers {
    taddr pc, sp, fp;
    /* By DWARF number, as call frame information names them. Those before `first` are unknown. */
    unsigned first, count;
    uint64_t dwarf[MAX_REGISTERS];
};

/* From the words of the kernel's struct pt_regs that a sample has. */
void registers_from_kernel(struct registers *registers, const uint64_t *words);

/* The registers to ask perf_event_open for, and those of a sample that has them. */
extern const uint64_t registers_perf_mask;
void registers_from_perf(struct registers *registers, const uint64_t *words);
