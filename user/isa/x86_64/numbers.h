// SPDX-License-Identifier: MIT
/* The registers that unwinding names, by their DWARF numbers, and the like. For host.h alone. */
#pragma once

#include <linux/audit.h>

#include "base/address.h"

typedef uint32_t register_set;

enum {
    REGISTER_RDX = 1,
    REGISTER_FP = 6,
    REGISTER_SP = 7,
    REGISTER_R13 = 13,
    REGISTER_R15 = 15,
    REGISTER_PC = 16,
    REGISTER_SCRATCH, /* no register of the machine: for a recipe's own use */
    CURSOR_REGISTERS,
    CALLEE_SAVED = 1 << 3 | 1 << REGISTER_FP | 0xf << 12,
    LINK_REGISTERS = 0, /* those in which a call leaves the return address */
};

enum {
    SHORTEST_CALL = 2,
    LONGEST_CALL = 8,
    CFA_ABOVE_CALLER = 0, /* how far the canonical frame address is from the caller's sp */
    HAS_BACK_CHAIN = 0,   /* a generated frame begins with its caller's stack pointer */
    COPY_OF_SP = 0,       /* C's frame pointer, if that equals the stack pointer but for alloca */
    RED_ZONE = 128,       /* what a thread may still need of the bytes below its stack pointer */
};

/* How seccomp knows this ABI's system calls. x32's have the same name and higher numbers. */
#define SYSTEM_CALL_ABI AUDIT_ARCH_X86_64
#define SYSTEM_CALL_LIMIT 0x40000000

/* Where a return address leads. */
static inline taddr without_signature(taddr pc)
{
    return pc;
}
