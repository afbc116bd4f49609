// SPDX-License-Identifier: MIT
/* The registers that unwinding names, by their DWARF numbers, and the like. For host.h alone. */
#pragma once

#include <linux/audit.h>

#include "base/address.h"

typedef uint64_t register_set;

enum {
    REGISTER_FP = 9, /* the interpreter's */
    REGISTER_LINK = 14,
    REGISTER_SP = 15,
    REGISTER_PC = 32, /* past the floating-point registers, which stay unknown */
    REGISTER_SCRATCH, /* no register of the machine: for a recipe's own use */
    CURSOR_REGISTERS,
    CALLEE_SAVED = 0xff << 6,            /* r6 to r13 */
    LINK_REGISTERS = 1 << REGISTER_LINK, /* those in which a call leaves the return address */
};

enum {
    SHORTEST_CALL = 2,
    LONGEST_CALL = 6,
    CFA_ABOVE_CALLER = 160, /* how far the canonical frame address is from the caller's sp */
    HAS_BACK_CHAIN = 1,     /* a generated frame begins with its caller's stack pointer */
    COPY_OF_SP = 11,        /* C's frame pointer, if that equals the stack pointer but for alloca */
    RED_ZONE = 0,           /* what a thread may still need of the bytes below its stack pointer */
};

/* How seccomp knows this ABI's system calls. */
#define SYSTEM_CALL_ABI AUDIT_ARCH_S390X
#define SYSTEM_CALL_LIMIT 0x40000000

/* Where a return address leads. */
static inline taddr without_signature(taddr pc)
{
    return pc;
}
