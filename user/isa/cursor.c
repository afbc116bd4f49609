// SPDX-License-Identifier: MIT
#include "isa/cursor.h"

#include <glib.h>

void cursor_start(struct cursor *cursor, const struct registers *registers)
{
    unsigned count = MIN(registers->count, REGISTER_SCRATCH);
    *cursor = (struct cursor){0};
    memcpy(cursor->registers, registers->dwarf, count * sizeof(uint64_t));
    cursor_place(cursor, registers->pc, registers->sp, registers->fp);
    cursor->known |= REGISTER_BIT(count) - REGISTER_BIT(MIN(registers->first, count));
    cursor->running = true;
}

struct recipe *recipe_new(const struct move *moves, size_t count, register_set keeps)
{
    struct recipe *recipe = g_malloc(sizeof *recipe + count * sizeof *moves);
    recipe->keeps = keeps;
    recipe->count = (uint32_t)count;
    for (size_t i = 0; i < count; i++)
        recipe->moves[i] = moves[i];
    return recipe;
}

/* A table goes on naming a register's slot after the epilogue has popped it. That shows as a slot
 * below the stack pointer, which a copy may lack. */
static bool was_popped(const struct replay *replay, struct move move, taddr slot)
{
    return move.base == REGISTER_SCRATCH && move.value != REGISTER_PC &&
           slot < replay->stack->address && cursor_sp(&replay->cursor) == replay->stack->address;
}

static bool apply(struct replay *replay, struct move move)
{
    struct cursor *cursor = &replay->cursor;
    uint64_t base = cursor->registers[move.base], offset = (uint64_t)(int64_t)move.offset;
    uint64_t *value = &cursor->registers[move.value];
    bool known = move.kind != MOVE_FORGET && cursor_knows(cursor, move.base);

    if (move.kind == MOVE_STORE) {
        if (replay->store_count == MAX_REPLAYED_STORES)
            return false;
        if (known)
            replay->stores[replay->store_count++] =
                (struct replayed_store){base + offset, *value, cursor_knows(cursor, move.value)};
        return true;
    }
    if (move.kind == MOVE_LOAD && known && was_popped(replay, move, base + offset))
        return true;
    if (move.kind == MOVE_LOAD) {
        known = known && replay_word(replay, base + offset, value);
    } else if (move.kind == MOVE_SET) {
        known = true;
        *value = offset;
    } else if (move.kind == MOVE_ADD || move.kind == MOVE_SUBTRACT) {
        known = known && cursor_knows(cursor, move.value);
        *value += move.kind == MOVE_ADD ? base : -base;
    } else {
        *value = move.kind == MOVE_MASK ? base & offset : base + offset;
    }
    cursor->known = (cursor->known & ~REGISTER_BIT(move.value)) | (register_set)known << move.value;
    return true;
}

bool replay_run(struct replay *replay, const struct recipe *recipe, struct stack_copy *stack,
                const struct cursor *from)
{
    replay->cursor = *from;
    replay->cursor.running = false;
    replay->stack = stack;
    replay->store_count = 0;
    if (!recipe)
        return true;
    for (uint32_t i = 0; i < recipe->count; i++)
        if (!apply(replay, recipe->moves[i]))
            return false;
    replay->cursor.known &= recipe->keeps;
    cursor_pc(&replay->cursor) = without_signature(cursor_pc(&replay->cursor));
    return cursor_knows(&replay->cursor, REGISTER_SP);
}
