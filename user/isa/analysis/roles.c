// SPDX-License-Identifier: MIT
#include "isa/analysis/roles.h"

enum value_kind {
    VALUE_PROGRAM, /* anything that is not known to be one of the others */
    VALUE_CONSTANT,
    VALUE_CLASS,
    VALUE_AREA,  /* an address in a profile area */
    VALUE_COUNT, /* read from one, or computed from that */
};

struct value {
    enum value_kind kind;
    int32_t reference; /* of an area or a count */
    int64_t low, high; /* of a constant, or of the offset in an area */
};

/* The flags are one more register. */
enum {
    FLAGS = GPR_COUNT,
    MAX_OFFSET = 1 << 30
};

struct state {
    struct value values[GPR_COUNT + 1];
};

static const struct value program = {.kind = VALUE_PROGRAM};

struct analysis {
    const struct flow *flow;
    struct role *roles;
    uint8_t *results;        /* for each node, the enum value_kind that it makes */
    struct state **arriving; /* for each node, what forward jumps bring, or `&unknown` */
};

static struct state unknown;

static struct value value_in(const struct state *state, uint8_t gpr)
{
    return gpr == GPR_NONE ? program : state->values[gpr];
}

static struct value join(struct value a, struct value b)
{
    if (a.kind == VALUE_COUNT && b.kind == VALUE_CONSTANT)
        return a;
    if (a.kind == VALUE_CONSTANT && b.kind == VALUE_COUNT)
        return b;
    if (a.kind != b.kind || a.reference != b.reference)
        return program;
    return (struct value){a.kind, a.reference, MIN(a.low, b.low), MAX(a.high, b.high)};
}

static bool is_small(struct value value)
{
    return value.low >= 0 && value.high < MAX_OFFSET;
}

/* The range of a memory operand's address, if that is computed from an area's base. */
static struct value address_of(const struct state *state, const struct instruction *instruction)
{
    struct value address = value_in(state, instruction->base);
    if (address.kind != VALUE_AREA)
        return program;
    address.low += instruction->displacement;
    address.high += instruction->displacement;
    if (instruction->index != GPR_NONE) {
        struct value index = state->values[instruction->index];
        if (index.kind != VALUE_CONSTANT || !is_small(index))
            return program;
        address.low += index.low * instruction->scale;
        address.high += index.high * instruction->scale;
    }
    return is_small(address) ? address : program;
}

static int64_t constant_of(const struct instruction *instruction)
{
    return instruction->width == 4 ? (uint32_t)instruction->immediate : instruction->immediate;
}

static void note_access(const struct flow *flow, const struct instruction *instruction,
                        struct value address, struct role *role)
{
    if (address.kind != VALUE_AREA || instruction->operation == OP_OTHER)
        return;
    taddr base = (taddr)constant_of(&flow->nodes[address.reference].instruction);
    const struct profile_area *area = code_area(flow->code, base);
    role->reference = address.reference;
    role->in_area = base + (taddr)address.low >= area->start &&
                    base + (taddr)address.high + instruction->width <= area->end;
    role->effect = instruction->stores;
    role->address = address.low == address.high ? base + (taddr)address.low : 0;
}

static struct value loaded_constant(const struct flow *flow, int32_t at)
{
    int64_t constant = constant_of(&flow->nodes[at].instruction);
    if (code_area(flow->code, (taddr)constant))
        return (struct value){VALUE_AREA, .reference = at};
    if (flow->nodes[at].marks & MARK_CONSTANT) /* perhaps an object */
        return program;
    return (struct value){VALUE_CONSTANT, .low = constant, .high = constant};
}

static bool loads_class(const struct flow *flow, const struct instruction *instruction)
{
    return instruction->operation == OP_MOVE && instruction->index == GPR_NONE &&
           instruction->displacement == flow->code->class_offset && instruction->base != GPR_NONE &&
           instruction->base != flow->machine->stack && instruction->base != flow->machine->thread;
}

static struct value copied(struct value value, unsigned width)
{
    bool cut = width < 8 &&
               (value.kind == VALUE_AREA || (value.kind == VALUE_CONSTANT && !is_small(value)));
    return cut ? program : value;
}

/* Arithmetic on a count gives a count, and on a class (to decode it) a class. */
static struct value computed(const struct state *state, regset inputs)
{
    struct value result = program;
    for (inputs &= ALL_GPRS; inputs; inputs &= inputs - 1) {
        struct value input = state->values[__builtin_ctzll(inputs)];
        if (input.kind == VALUE_COUNT)
            return input;
        if (input.kind == VALUE_CLASS)
            result = input;
    }
    return result;
}

static struct value result_of(const struct analysis *analysis, const struct state *state,
                              int32_t at)
{
    const struct instruction *instruction = &analysis->flow->nodes[at].instruction;
    const struct role *role = &analysis->roles[at];
    if (instruction->operation == OP_OTHER)
        return program;
    if (role->in_area)
        return (struct value){VALUE_COUNT, .reference = role->reference};
    if (instruction->width < 4 || instruction->stores)
        return program;
    if (instruction->loads)
        return loads_class(analysis->flow, instruction) ? (struct value){.kind = VALUE_CLASS}
                                                        : program;

    struct value source = copied(value_in(state, instruction->source), instruction->width);
    struct value address = address_of(state, instruction);
    if (instruction->operation == OP_MOVE)
        return instruction->has_immediate ? loaded_constant(analysis->flow, at) : source;
    if (instruction->operation == OP_SELECT)
        return join(source, copied(value_in(state, instruction->alternative), instruction->width));
    if (instruction->operation == OP_ADDRESS && address.kind == VALUE_AREA)
        return copied(address, instruction->width);
    return computed(state, instruction->reads);
}

static void step(struct analysis *analysis, struct state *state, int32_t at)
{
    const struct instruction *instruction = &analysis->flow->nodes[at].instruction;
    struct role *role = &analysis->roles[at];
    if (instruction->loads || instruction->stores)
        note_access(analysis->flow, instruction, address_of(state, instruction), role);
    struct value tested = instruction->reads & ALL_FLAGS ? state->values[FLAGS]
                                                         : value_in(state, instruction->source);
    if (instruction->control == CONTROL_BRANCH && tested.kind == VALUE_COUNT) {
        role->reference = tested.reference;
        role->effect = true;
    }

    struct value result = result_of(analysis, state, at);
    if (result.kind == VALUE_AREA || result.kind == VALUE_COUNT)
        role->reference = result.reference;
    analysis->results[at] = result.kind;

    if (instruction->control == CONTROL_CALL)
        *state = unknown;
    for (regset written = instruction->writes & ALL_GPRS; written; written &= written - 1) {
        int gpr = __builtin_ctzll(written);
        state->values[gpr] = gpr == instruction->destination ? result : program;
    }
    if (instruction->writes & ALL_FLAGS)
        state->values[FLAGS] = result;
}

static void join_states(struct state *into, const struct state *other)
{
    for (unsigned i = 0; i <= FLAGS; i++)
        into->values[i] = join(into->values[i], other->values[i]);
}

static bool matters_at(const struct state *state, const struct node *node)
{
    for (unsigned i = 0; i <= FLAGS; i++)
        if (state->values[i].kind != VALUE_PROGRAM &&
            node->read_later & (i == FLAGS ? ALL_FLAGS : regset_of(i)))
            return true;
    return false;
}

static void send_forward(struct analysis *analysis, const struct state *state, int32_t target)
{
    struct state **arriving = &analysis->arriving[target];
    if (!*arriving)
        *arriving = matters_at(state, &analysis->flow->nodes[target])
                        ? g_memdup2(state, sizeof *state)
                        : &unknown;
    else if (*arriving != &unknown)
        join_states(*arriving, state);
}

/* Nothing is known at an entry or at the head of a loop, so one pass in address order is enough. */
static void arrive(struct analysis *analysis, struct state *state, int32_t at)
{
    const struct node *node = &analysis->flow->nodes[at];
    struct state *jumped = analysis->arriving[at];
    bool fell = at > 0 && node[-1].falls_through;
    if (node->marks & MARK_ENTRY || node->last_in > at || (!fell && !jumped))
        *state = unknown;
    else if (!fell)
        *state = *jumped;
    else if (jumped)
        join_states(state, jumped);
    if (jumped != &unknown)
        g_free(jumped);
}

static void follow_values(struct analysis *analysis)
{
    struct state state = unknown;
    for (int32_t at = 0; at < analysis->flow->count; at++) {
        analysis->roles[at].reference = NO_NODE;
        arrive(analysis, &state, at);
        step(analysis, &state, at);
        if (analysis->flow->nodes[at].target > at)
            send_forward(analysis, &state, analysis->flow->nodes[at].target);
    }
}

/* Backwards: which registers hold something that is on its way into a profile access. */
static void find_scratch(struct analysis *analysis)
{
    const struct flow *flow = analysis->flow;
    g_autofree regset *feeding = g_new0(regset, flow->count);
    for (int32_t at = flow->count - 1; at >= 0; at--) {
        const struct node *node = &flow->nodes[at];
        const struct instruction *instruction = &node->instruction;
        regset after = (node->falls_through ? feeding[at + 1] : 0) |
                       (node->target > at ? feeding[node->target] : 0);
        bool feeds = after & regset_of(instruction->destination);
        enum value_kind result = analysis->results[at];
        analysis->roles[at].scratch =
            result == VALUE_AREA || result == VALUE_COUNT || (result != VALUE_PROGRAM && feeds);

        if (instruction->operation == OP_OTHER)
            continue;
        feeding[at] = after & ~instruction->writes;
        if (analysis->roles[at].in_area || (feeds && !instruction->loads))
            feeding[at] |= instruction->reads & ALL_GPRS;
    }
}

/* To decode a class pointer, JDK 8 and 11 borrow that register for a few straight instructions. */
static void follow_heap_base(const struct flow *flow, struct role *roles)
{
    bool lent = false;
    for (int32_t at = 0; at < flow->count; at++) {
        const struct instruction *instruction = &flow->nodes[at].instruction;
        roles[at].heap_base_lent = lent;
        if (!(instruction->writes & regset_of(flow->machine->heap_base)))
            continue;
        roles[at].restores_heap_base = instruction->operation == OP_MOVE &&
                                       instruction->has_immediate && instruction->width >= 4 &&
                                       (taddr)constant_of(instruction) == flow->code->heap_base;
        lent = !roles[at].restores_heap_base;
    }
}

struct role *roles_find(const struct flow *flow)
{
    g_autofree uint8_t *results = g_new0(uint8_t, flow->count);
    g_autofree struct state **arriving = g_new0(struct state *, flow->count);
    struct analysis analysis = {flow, g_new0(struct role, flow->count), results, arriving};
    follow_values(&analysis);
    find_scratch(&analysis);
    if (flow->code->has_heap_base)
        follow_heap_base(flow, analysis.roles);
    return analysis.roles;
}
