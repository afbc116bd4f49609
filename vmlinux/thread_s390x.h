// SPDX-License-Identifier: MIT
/* What differs between ISAs in a thread's state. For kernel.h alone. */
#pragma once

struct thread_struct {
    unsigned int acrs[2];
} CORE;

/* Where the thread's local storage is. */
#define thread_pointer(task) ((__u64)(task)->thread.acrs[0] << 32 | (task)->thread.acrs[1])

/* A sample has the words of a struct pt_regs from this one on, and names these among them. */
#define FIRST_REGISTER_WORD 0
#define REGISTER_WORDS 19
#define STACK_POINTER_WORD 18
#define PC_WORD 2

/* How far below the stack pointer a copy of the stack starts, as in isa/s390x/numbers.h. */
#define RED_ZONE 0

/* How far a return moves the stack pointer beyond where the callee found it. */
#define RETURN_POP 0

#define PSW_PROBLEM_STATE (1ULL << 48)
#define interrupted_kernel(context) (!((context)->regs.psw.mask & PSW_PROBLEM_STATE))
#define interrupted_pc(context) ((context)->regs.psw.addr)
#define interrupted_sp(context) ((context)->regs.gprs[15])

/* Where a function without a frame would return to, unless that is on the stack. */
#define interrupted_link(context) ((context)->regs.gprs[14])

/* Where compiled Java code keeps the VM's record of its thread. */
#define interrupted_vm_thread(context) ((context)->regs.gprs[8])

/* At the entry of a probed function: one of its first three arguments, and its stack pointer. */
#define probed_argument(context, n) (((user_pt_regs *)(context))->gprs[2 + (n)])
#define probed_sp(context) (((user_pt_regs *)(context))->gprs[15])
