// SPDX-License-Identifier: MIT
#include "isa/analysis/region.h"

enum {
    MAX_STUB_LENGTH = 8, /* instructions */
    MAX_TAIL = 8,        /* instructions after the last effect, in which the paths must meet */
    MAX_OPEN_EDGES = 16,
};

/* What skipping would leave different, on some path to a point. */
struct changes {
    regset all;
    regset program; /* those of them that would lack a value that is not scratch */
};

/* Control that has left the region so far, for `to`. */
struct edge {
    int32_t to;
    struct changes changes;
};

struct growth {
    struct edge edges[MAX_OPEN_EDGES];
    unsigned count;
};

static bool passes_stub_argument(const struct machine *machine,
                                 const struct instruction *instruction)
{
    return instruction->operation == OP_MOVE && !instruction->loads &&
           (instruction->stores
                ? instruction->base == machine->stack && instruction->index == GPR_NONE &&
                      (uint32_t)(instruction->displacement - machine->stub_arguments) <= 8
                : (regset_of(instruction->destination) & machine->temporaries) != 0);
}

/* The stub passes the method and bytecode index, calls the VM, and jumps back. */
bool region_is_overflow(const struct flow *flow, const struct role *roles, int32_t at)
{
    int32_t stub = flow->nodes[at].target;
    if (!roles[at].effect || stub == NO_NODE)
        return false;
    const struct node *node = &flow->nodes[stub];
    for (unsigned i = 0;
         i < MAX_STUB_LENGTH && passes_stub_argument(flow->machine, &node->instruction); i++)
        node++;
    while (is_no_op(&node->instruction)) /* to align the call */
        node++;
    if (!flow_calls(flow->code, &node->instruction, ROUTINE_OVERFLOW))
        return false;
    do
        node++;
    while (is_no_op(&node->instruction));
    return node->instruction.control == CONTROL_JUMP && node->target == at + 1;
}

/* A fence that the program needs is there whatever the profile holds. This one orders two looks at
 * the profile: only a test of it leads here. */
static bool fences_profile(const struct flow *flow, const struct role *roles, int32_t at)
{
    const struct node *node = &flow->nodes[at];
    return at > 0 && node->first_in == at && node->last_in == at &&
           node[-1].instruction.control == CONTROL_BRANCH && roles[at - 1].effect;
}

static bool may_skip(const struct flow *flow, const struct role *roles, int32_t at)
{
    const struct node *node = &flow->nodes[at];
    const struct instruction *instruction = &node->instruction;
    if (instruction->operation == OP_FENCE && !fences_profile(flow, roles, at))
        return false;
    return instruction->operation != OP_OTHER && !(node->marks & ~MARK_CONSTANT) &&
           (roles[at].in_area || !(instruction->stores || instruction->locked)) &&
           (instruction->control == CONTROL_NEXT || node->target > at);
}

static bool add_edge(struct growth *growth, int32_t to, struct changes changes)
{
    for (unsigned i = 0; i < growth->count; i++) {
        struct edge *edge = &growth->edges[i];
        if (edge->to == to) {
            edge->changes.all |= changes.all;
            edge->changes.program |= changes.program;
            return true;
        }
    }
    if (growth->count == MAX_OPEN_EDGES)
        return false;
    growth->edges[growth->count++] = (struct edge){to, changes};
    return true;
}

static bool take_edge(struct growth *growth, int32_t to, struct changes *changes)
{
    for (unsigned i = 0; i < growth->count; i++) {
        if (growth->edges[i].to == to) {
            *changes = growth->edges[i].changes;
            growth->edges[i] = growth->edges[--growth->count];
            return true;
        }
    }
    return false;
}

static struct changes after(struct changes changes, const struct instruction *instruction,
                            const struct role *role, regset heap_base)
{
    changes.all |= instruction->writes;
    changes.program |= instruction->writes;
    if (role->scratch)
        changes.program &= ~(regset_of(instruction->destination) & instruction->kills);
    if (role->restores_heap_base) {
        changes.all &= ~heap_base;
        changes.program &= ~heap_base;
    }
    return changes;
}

/* Takes the node `at` into the region. */
static bool grow(const struct flow *flow, const struct role *roles, struct growth *growth,
                 int32_t at)
{
    const struct node *node = &flow->nodes[at];
    struct changes changes;
    if (!may_skip(flow, roles, at) || !take_edge(growth, at, &changes))
        return false;
    changes = after(changes, &node->instruction, &roles[at], regset_of(flow->machine->heap_base));
    if (node->falls_through && !add_edge(growth, at + 1, changes))
        return false;
    return node->target == NO_NODE || region_is_overflow(flow, roles, at) ||
           add_edge(growth, node->target, changes);
}

static bool is_closed(const struct flow *flow, const struct growth *growth)
{
    const struct edge *edge = &growth->edges[0];
    if (growth->count != 1)
        return false;
    const struct node *exit = &flow->nodes[edge->to];
    regset kept = flow->code->has_heap_base ? regset_of(flow->machine->heap_base) : 0;
    return !(edge->changes.all & (exit->read_later | kept)) &&
           !(edge->changes.program & exit->seen_later);
}

bool region_find(const struct flow *flow, const struct role *roles, int32_t reference,
                 int32_t first, int32_t last_effect, struct region *region)
{
    *region = (struct region){0};
    if (roles[first].heap_base_lent)
        return false;

    struct growth growth = {.edges = {{.to = first}}, .count = 1};
    unsigned effects = 0;
    for (int32_t at = first; at < MIN(flow->count, last_effect + MAX_TAIL); at++) {
        const struct node *node = &flow->nodes[at];
        bool entered = at > first && (node->first_in < first || node->last_in > at);
        bool foreign = roles[at].reference != NO_NODE && roles[at].reference != reference;
        if (entered || foreign || !grow(flow, roles, &growth, at))
            break;
        effects += roles[at].effect;
        if (effects > region->effects && is_closed(flow, &growth))
            *region = (struct region){first, at + 1, growth.edges[0].to, effects};
        if (region->end > last_effect)
            break;
    }
    return region->effects > 0;
}
