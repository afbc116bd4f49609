// SPDX-License-Identifier: MIT
/*
 * What each instruction has to do with the profile, found by following values through registers.
 *
 * A "reference" is an instruction that loads the base of a profile area. Everything that uses that
 * address, or what was read through it, belongs to that reference.
 */
#pragma once

#include "isa/analysis/flow.h"

struct role {
    int32_t reference; /* the node that it belongs to, or NO_NODE */
    taddr address;     /* of its memory operand, if that is one known place in an area */

    bool in_area : 1; /* its memory operand lies wholly in a profile area */
    bool effect : 1;  /* it stores there, or branches on what was there */

    /* What it puts in its register is of no use to a Java program: the address of profile data,
     * something read from there, or a class or constant on its way there. Correct code never passes
     * such a value to a call or names it in an oop map or in debug information. */
    bool scratch : 1;

    bool heap_base_lent : 1;     /* before it, the heap base register holds something else */
    bool restores_heap_base : 1; /* and it puts the heap base back */
};

/* One role for each node, to be freed with g_free. Needs the flow's liveness. */
struct role *roles_find(const struct flow *flow);

static inline bool role_is_reference(const struct role *roles, int32_t node)
{
    return roles[node].reference == node;
}
