// SPDX-License-Identifier: MIT
/*
 * A body's instructions, found by following control flow from its entries. Decoding straight
 * through would lose step at the data between them.
 */
#pragma once

#include "isa/analysis/instruction.h"
#include "isa/site.h"

enum {
    NO_NODE = -1
};

struct node {
    struct instruction instruction;
    uint32_t offset;
    uint8_t marks;             /* enum mark_kind */
    bool falls_through;        /* to the next node */
    int32_t target;            /* the node that it may jump to, or NO_NODE */
    int32_t first_in, last_in; /* the range of the nodes that jump here, and this one */
    regset read_later;         /* before it runs: what an instruction may go on to read */
    regset seen_later;         /* and what the VM or another method may go on to look at */
};

/* What the analyses ask of an ISA, and of the way that HotSpot uses it. */
struct machine {
    /* Fills the instruction of the node, whose offset is within the code. It may set marks. */
    bool (*decode)(const struct code *code, struct node *node);

    /* Makes the node a jump to the offset `target`, or a no-op. False if it cannot be. */
    bool (*encode_skip)(const struct code *code, const struct node *node, uint32_t target,
                        struct edit *edit);

    /* As in struct isa. */
    taddr (*constant_at)(const struct code *code, uint32_t offset);

    /* Whether nodes[at], which accesses a profile, does so for more than a count. */
    bool (*records_value)(const struct node *nodes, int32_t at);

    uint8_t stack, thread, heap_base; /* registers */
    regset temporaries;               /* never allocated: the assembler overwrites them at will */
    int32_t stub_arguments;           /* where C1's stubs find theirs, from the stack pointer */
};

struct flow {
    const struct machine *machine;
    const struct code *code;
    struct node *nodes; /* in address order */
    int32_t count;
};

/* False if instructions overlap, fail to decode, or disagree with the marks. Release `flow` with
 * flow_clear either way. */
bool flow_decode(struct flow *flow, const struct machine *machine, const struct code *code);
void flow_clear(struct flow *flow);
#define auto_flow __attribute__((cleanup(flow_clear)))

/* Where a direct jump, branch or call leads. Outside the code, that is at least its size. */
static inline uint64_t target_offset(const struct code *code, const struct instruction *instruction)
{
    return (taddr)instruction->immediate - code->address;
}

/* Whether the instruction calls a routine of that kind. */
bool flow_calls(const struct code *code, const struct instruction *instruction, unsigned kind);

/* Fills read_later and seen_later. */
void flow_find_liveness(struct flow *flow);
