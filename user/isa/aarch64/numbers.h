// SPDX-License-Identifier: MIT
/* The registers that unwinding names, by their DWARF numbers, and the like. For host.h alone. */
#pragma once

#include <linux/audit.h>

#include "base/address.h"

typedef uint64_t register_set;

enum {
    REGISTER_FP = 29,
    REGISTER_LINK = 30,
    REGISTER_SP = 31,
    REGISTER_PC = 32,
    REGISTER_SCRATCH, /* no register of the machine: for a recipe's own use */
    CURSOR_REGISTERS,
    CALLEE_SAVED = 0x7ff << 19,          /* x19 to x29 */
    LINK_REGISTERS = 1 << REGISTER_LINK, /* those in which a call leaves the return address */
};

enum {
    SHORTEST_CALL = 4,
    LONGEST_CALL = 4,
    CFA_ABOVE_CALLER = 0, /* how far the canonical frame address is from the caller's sp */
    HAS_BACK_CHAIN = 0,   /* a generated frame begins with its caller's stack pointer */
    COPY_OF_SP = 0,       /* C's frame pointer, if that equals the stack pointer but for alloca */
    RED_ZONE = 128,       /* what a thread may still need of the bytes below its stack pointer */
};

/* How seccomp knows this ABI's system calls. */
#define SYSTEM_CALL_ABI AUDIT_ARCH_AARCH64
#define SYSTEM_CALL_LIMIT 0x40000000

/* Where a return address leads. Which bits sign it depends on the kernel's address size, so the
 * processor is asked: this is xpaclri, which does nothing on one without pointer authentication. */
static inline taddr without_signature(taddr pc)
{
    register taddr link __asm__("x30") = pc;
    __asm__("hint #7" : "+r"(link));
    return link;
}
