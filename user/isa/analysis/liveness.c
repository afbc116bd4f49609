// SPDX-License-Identifier: MIT
/*
 * Two kinds of liveness. A register is "read later" if an instruction of this body may read it
 * before it is overwritten. It is "seen later" if it may reach a call, a safepoint, an implicit
 * check or the way out, where an argument list, an oop map or debug information may name it. Every
 * register that the compiler allocates counts as named there.
 */
#include "isa/analysis/flow.h"

static bool leaves_body(const struct node *node)
{
    return node->instruction.control != CONTROL_NEXT && node->target == NO_NODE;
}

static regset killed_by(const struct node *node)
{
    if (node->marks & MARK_JAVA_CALL)
        return ALL_GPRS | ALL_FLAGS;
    /* The VM's routines may keep any register, but not the flags. */
    return node->instruction.control == CONTROL_CALL ? ALL_FLAGS : node->instruction.kills;
}

static bool update(struct flow *flow, struct node *node)
{
    const struct machine *machine = flow->machine;
    regset always_read = regset_of(machine->stack) | regset_of(machine->thread);
    regset read = node->instruction.control == CONTROL_UNKNOWN ? ALL_GPRS | ALL_FLAGS : 0;
    regset seen = 0;
    if (node->falls_through) {
        read |= node[1].read_later;
        seen |= node[1].seen_later;
    }
    if (node->target != NO_NODE) {
        read |= flow->nodes[node->target].read_later;
        seen |= flow->nodes[node->target].seen_later;
    }
    read = (read & ~killed_by(node)) | node->instruction.reads | always_read;
    seen &= ~killed_by(node);
    if (leaves_body(node) || node->marks & (MARK_RELOCATED | MARK_MAY_FAULT))
        seen |= ALL_GPRS & ~machine->temporaries;

    bool changed = read != node->read_later || seen != node->seen_later;
    node->read_later = read;
    node->seen_later = seen;
    return changed;
}

void flow_find_liveness(struct flow *flow)
{
    /* Only a change at the head of a loop can affect a node that this pass has been by. */
    for (bool again = true; again;) {
        again = false;
        for (int32_t i = flow->count - 1; i >= 0; i--)
            again |= update(flow, &flow->nodes[i]) && flow->nodes[i].last_in > i;
    }
}
