// SPDX-License-Identifier: MIT
/* What a VM does to its own code. Where it keeps no relocations, these tell what to leave alone. */
#pragma once

#include "isa/site.h"

/* How an instruction starts, at an address that is a multiple of `alignment`. */
struct shape {
    uint8_t size;
    uint8_t bytes[6];
    uint8_t alignment;
};

struct idioms {
    /* It rewrites this much, whatever the instruction's length. What it resolves late starts at a
     * multiple of that. */
    uint8_t rewrite_size;

    /* Whether the bytes at `offset` call a stub that may rewrite them. They may be any bytes. */
    bool (*calls_stub)(const struct code *code, uint32_t offset);

    /* The length of the instruction whose start the direct call at `offset` covers, or 0. */
    unsigned (*covered_length)(const struct code *code, uint32_t offset);

    /* The barriers that it may drop, and what it leaves in their place. An empty one ends them. */
    const struct shape *barriers;

    int32_t gates_shut; /* the value of its switch for which no body asks for recompilation */
};
