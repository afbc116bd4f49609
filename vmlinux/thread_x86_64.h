// SPDX-License-Identifier: MIT
/* What differs between ISAs in a thread's state. For kernel.h alone. */
#pragma once

struct thread_struct {
    unsigned long fsbase;
} CORE;

/* Where the thread's local storage is. */
#define thread_pointer(task) ((task)->thread.fsbase)

/* A sample has the words of a struct pt_regs from this one on, and names these among them. */
#define FIRST_REGISTER_WORD 0
#define REGISTER_WORDS 21
#define STACK_POINTER_WORD (__builtin_offsetof(struct pt_regs, rsp) / sizeof(__u64))
#define PC_WORD (__builtin_offsetof(struct pt_regs, rip) / sizeof(__u64))

/* How far below the stack pointer a copy of the stack starts, as in isa/x86_64/numbers.h. */
#define RED_ZONE 128

/* How far a return moves the stack pointer beyond where the callee found it. */
#define RETURN_POP 8

#define interrupted_kernel(context) (((context)->regs.cs & 3) == 0)
#define interrupted_pc(context) ((context)->regs.rip)
#define interrupted_sp(context) ((context)->regs.rsp)

/* Where a function without a frame would return to, unless that is on the stack. */
#define interrupted_link(context) 0

/* Where compiled Java code keeps the VM's record of its thread. */
#define interrupted_vm_thread(context) ((context)->regs.r15)

/* At the entry of a probed function: one of its first three arguments, and its stack pointer. */
#define probed_argument(regs, n) ((n) == 0 ? (regs)->rdi : (n) == 1 ? (regs)->rsi : (regs)->rdx)
#define probed_sp(regs) ((regs)->rsp)
