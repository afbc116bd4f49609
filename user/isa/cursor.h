// SPDX-License-Identifier: MIT
/*
 * A position in a copy of a stack, and recipes that move it from a frame to the caller's. A recipe
 * is made once for a pc, from call frame information or from the code itself, and replayed for each
 * sample. It reads nothing but the copy.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

#include "isa/host.h"
#include "isa/registers.h"

struct stack_copy {
    taddr address;
    const uint8_t *bytes;
    size_t size;
    bool overrun; /* a read has gone past the end */
};

static inline bool stack_word(struct stack_copy *stack, taddr address, uint64_t *word)
{
    uint64_t offset = address - stack->address;
    if (stack->size < sizeof *word || offset > stack->size - sizeof *word) {
        stack->overrun |= address >= stack->address;
        return false;
    }
    memcpy(word, stack->bytes + offset, sizeof *word);
    return true;
}

struct cursor {
    uint64_t registers[CURSOR_REGISTERS];
    register_set known; /* a bit for each register; those that are not known hold anything */
    bool running;       /* the pc is of an interrupted instruction, not a return address */
    bool timed; /* if running: a timer stopped it between two instructions, and no fault in one */
};

#define cursor_pc(cursor) ((cursor)->registers[REGISTER_PC])
#define cursor_sp(cursor) ((cursor)->registers[REGISTER_SP])
#define cursor_fp(cursor) ((cursor)->registers[REGISTER_FP])

static inline bool cursor_knows(const struct cursor *cursor, unsigned number)
{
    return cursor->known >> number & 1;
}

/* The leaf of a thread. */
void cursor_start(struct cursor *cursor, const struct registers *registers);

/* A caller, of which nothing else is known. */
static inline void cursor_place(struct cursor *cursor, taddr pc, taddr sp, taddr fp)
{
    cursor_pc(cursor) = without_signature(pc);
    cursor_sp(cursor) = sp;
    cursor_fp(cursor) = fp;
    cursor->known =
        REGISTER_BIT(REGISTER_PC) | REGISTER_BIT(REGISTER_SP) | REGISTER_BIT(REGISTER_FP);
    cursor->running = false;
}

enum move_kind {
    MOVE_COPY,     /* value = base + offset */
    MOVE_LOAD,     /* value = *(base + offset) */
    MOVE_STORE,    /* *(base + offset) = value */
    MOVE_MASK,     /* value = base & offset */
    MOVE_SET,      /* value = offset */
    MOVE_ADD,      /* value += base */
    MOVE_SUBTRACT, /* value -= base */
    MOVE_FORGET,   /* value = unknown */
};

struct move {
    uint8_t kind, value, base; /* enum move_kind, and two registers */
    int32_t offset;
};

/* Free it with g_free. */
struct recipe {
    register_set keeps; /* the registers that it leaves right, or unknown */
    uint32_t count;
    struct move moves[];
};

struct recipe *recipe_new(const struct move *moves, size_t count, register_set keeps);

enum {
    MAX_REPLAYED_STORES = 128
};

/* The state after a recipe. Its stores are held here, since the copy never changes. */
struct replay {
    struct cursor cursor;
    struct stack_copy *stack;
    size_t store_count;
    struct replayed_store {
        taddr address;
        uint64_t value;
        bool known;
    } stores[MAX_REPLAYED_STORES];
};

/* A NULL recipe changes nothing. False if the stack pointer ends up unknown. */
bool replay_run(struct replay *replay, const struct recipe *recipe, struct stack_copy *stack,
                const struct cursor *from);

static inline bool replay_word(const struct replay *replay, taddr address, uint64_t *word)
{
    for (size_t i = replay->store_count; i-- > 0;) {
        if (replay->stores[i].address == address) {
            *word = replay->stores[i].value;
            return replay->stores[i].known;
        }
    }
    return stack_word(replay->stack, address, word);
}

/* Does what a return instruction would do next. */
bool replay_return(struct replay *replay);
