// SPDX-License-Identifier: MIT
#include "isa/analysis/flow.h"

/* What `owner` holds for a byte that does not start an instruction. */
enum {
    UNSEEN = -1,
    INSIDE = -2
};

struct decoding {
    const struct machine *machine;
    const struct code *code;
    int32_t *owner; /* for each byte */
    GArray *nodes;  /* in the order found */
    GArray *todo;   /* offsets */
};

static bool jumps_within(const struct code *code, const struct instruction *instruction)
{
    return (instruction->control == CONTROL_JUMP || instruction->control == CONTROL_BRANCH) &&
           target_offset(code, instruction) < code->size;
}

bool flow_calls(const struct code *code, const struct instruction *instruction, unsigned kind)
{
    if (instruction->control != CONTROL_CALL || !instruction->has_immediate)
        return false;
    for (guint i = 0; i < code->routines->len; i++) {
        const struct routine *routine = &g_array_index(code->routines, struct routine, i);
        if (routine->address == (taddr)instruction->immediate)
            return routine->kind == kind;
    }
    return false;
}

static bool falls_through(const struct code *code, const struct instruction *instruction)
{
    return instruction->control == CONTROL_NEXT || instruction->control == CONTROL_BRANCH ||
           (instruction->control == CONTROL_CALL &&
            !flow_calls(code, instruction, ROUTINE_NO_RETURN));
}

static bool claim_bytes(struct decoding *decoding, const struct node *node)
{
    if (node->instruction.length > decoding->code->size - node->offset)
        return false;
    for (unsigned i = 1; i < node->instruction.length; i++) {
        if (decoding->owner[node->offset + i] != UNSEEN)
            return false;
        decoding->owner[node->offset + i] = INSIDE;
    }
    decoding->owner[node->offset] = (int32_t)decoding->nodes->len;
    return true;
}

/* Decodes straight on until control leaves or meets what is decoded already. */
static bool decode_run(struct decoding *decoding, uint32_t offset)
{
    const struct code *code = decoding->code;
    while (offset < code->size && decoding->owner[offset] == UNSEEN) {
        struct node node = {.offset = offset};
        if (!decoding->machine->decode(code, &node))
            return false;
        node.falls_through = falls_through(code, &node.instruction);
        if (!claim_bytes(decoding, &node))
            return false;
        g_array_append_val(decoding->nodes, node);

        if (jumps_within(code, &node.instruction)) {
            uint32_t target = (uint32_t)target_offset(code, &node.instruction);
            if (target == offset) /* the VM parks threads here while it rewrites the code */
                return false;
            g_array_append_val(decoding->todo, target);
        }
        if (!node.falls_through)
            return true;
        offset += node.instruction.length;
    }
    return offset < code->size && decoding->owner[offset] != INSIDE;
}

static bool decode_reachable(struct decoding *decoding)
{
    const GArray *marks = decoding->code->marks;
    for (guint i = 0; i < marks->len; i++)
        if (g_array_index(marks, struct mark, i).kind == MARK_ENTRY)
            g_array_append_val(decoding->todo, g_array_index(marks, struct mark, i).offset);
    for (guint i = 0; i < decoding->todo->len; i++)
        if (!decode_run(decoding, g_array_index(decoding->todo, uint32_t, i)))
            return false;
    return decoding->nodes->len > 0;
}

/* Afterwards `owner` holds indexes into flow->nodes. */
static void put_in_order(struct flow *flow, struct decoding *decoding)
{
    flow->nodes = g_new0(struct node, decoding->nodes->len);
    for (uint32_t offset = 0; offset < flow->code->size; offset++) {
        if (decoding->owner[offset] < 0)
            continue;
        struct node *node = &flow->nodes[flow->count];
        *node = g_array_index(decoding->nodes, struct node, decoding->owner[offset]);
        node->first_in = node->last_in = decoding->owner[offset] = flow->count++;
    }
}

static void link_jumps(struct flow *flow, const int32_t *owner)
{
    for (int32_t i = 0; i < flow->count; i++) {
        struct node *node = &flow->nodes[i];
        node->target = NO_NODE;
        if (!jumps_within(flow->code, &node->instruction))
            continue;
        node->target = owner[target_offset(flow->code, &node->instruction)];
        struct node *target = &flow->nodes[node->target];
        target->first_in = MIN(target->first_in, i);
        target->last_in = MAX(target->last_in, i);
    }
}

/*
 * A mark that points into an instruction makes all of it relocated. Constants and calls are always
 * marked at their start, which checks that the VM's tables were read the right way.
 */
static bool apply_mark(struct flow *flow, const int32_t *owner, struct mark mark)
{
    if (mark.offset >= flow->code->size || owner[mark.offset] == UNSEEN)
        return true;
    uint32_t start = mark.offset;
    while (owner[start] == INSIDE)
        start--;
    struct node *node = &flow->nodes[owner[start]];
    node->marks |= start == mark.offset ? mark.kind : MARK_RELOCATED;

    if (mark.kind == MARK_JAVA_CALL)
        return start == mark.offset && node->instruction.control == CONTROL_CALL;
    if (mark.kind == MARK_CONSTANT)
        return start == mark.offset && node->instruction.has_immediate;
    return true;
}

bool flow_decode(struct flow *flow, const struct machine *machine, const struct code *code)
{
    *flow = (struct flow){.machine = machine, .code = code};
    g_autofree int32_t *owner = g_new0(int32_t, code->size + 1UL);
    g_autoptr(GArray) nodes = g_array_sized_new(FALSE, FALSE, sizeof(struct node), code->size / 4);
    g_autoptr(GArray) todo = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    for (uint32_t offset = 0; offset < code->size; offset++)
        owner[offset] = UNSEEN;

    struct decoding decoding = {machine, code, owner, nodes, todo};
    if (!decode_reachable(&decoding))
        return false;
    put_in_order(flow, &decoding);
    link_jumps(flow, owner);
    for (guint i = 0; i < code->marks->len; i++)
        if (!apply_mark(flow, owner, g_array_index(code->marks, struct mark, i)))
            return false;
    return true;
}

void flow_clear(struct flow *flow)
{
    g_free(flow->nodes);
    *flow = (struct flow){0};
}
