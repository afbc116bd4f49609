// SPDX-License-Identifier: MIT
/* What differs between ISAs in a thread's state. For kernel.h alone. */
#pragma once

struct thread_struct {
    struct {
        unsigned long tp_value;
    } uw;
} CORE;

/* Where the thread's local storage is. */
#define thread_pointer(task) ((task)->thread.uw.tp_value)

/* A sample has the words of a struct pt_regs from this one on, and names these among them. */
#define FIRST_REGISTER_WORD 12
#define REGISTER_WORDS 21
#define STACK_POINTER_WORD (31 - FIRST_REGISTER_WORD)
#define PC_WORD (32 - FIRST_REGISTER_WORD)

/* How far below the stack pointer a copy of the stack starts, as in isa/aarch64/numbers.h. */
#define RED_ZONE 128

/* How far a return moves the stack pointer beyond where the callee found it. */
#define RETURN_POP 0

#define interrupted_kernel(context) (((context)->regs.pstate & PSR_MODE_MASK) != PSR_MODE_EL0t)
#define interrupted_pc(context) ((context)->regs.pc)
#define interrupted_sp(context) ((context)->regs.sp)

/* Where a function without a frame would return to, unless that is on the stack. A signature is in
 * the bits above those that the kernel maps unasked. */
#define interrupted_link(context) ((context)->regs.regs[30] & ((1ULL << 48) - 1))

/* Where compiled Java code keeps the VM's record of its thread. */
#define interrupted_vm_thread(context) ((context)->regs.regs[28])

/* At the entry of a probed function: one of its first three arguments, and its stack pointer. */
#define probed_argument(context, n) (((struct user_pt_regs *)(context))->regs[n])
#define probed_sp(context) (((struct user_pt_regs *)(context))->sp)
