// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * JDK 8's interpreter and C1's stubs take memory from eden without calling the VM. Each ends in a
 * cmpxchg of eden's top, with the old top in rax. Where the new top and the size are tells which
 * of them it is. For alloc.bpf.c alone.
 */
#pragma once

struct eden_take {
    __u64 class;
    __u64 size;   /* of the object; 0 if it is a new buffer that was taken */
    __u64 length; /* then the object's, if that is an array */
};

static __always_inline bool read_eden_take(struct bpf_perf_event_data *context,
                                           struct eden_take *take)
{
    const __u64 zero_flag = 1 << 6;
    __u64 top = context->regs.rax, rbx = context->regs.rbx, rcx = context->regs.rcx,
          rdx = context->regs.rdx, rsi = context->regs.rsi;
    if (!(context->regs.eflags & zero_flag))
        return false;
    if (rbx == top + rdx) /* the interpreter */
        *take = (struct eden_take){rsi, rdx};
    else if (rsi == top + rcx)
        *take = (struct eden_take){rdx, 0, (__u32)rbx};
    else if (rbx == top + rcx)
        *take = (struct eden_take){rdx, rcx};
    else if (rcx == top + rsi)
        *take = (struct eden_take){rdx, rsi};
    else
        return false;
    return true;
}
