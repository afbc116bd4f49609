// SPDX-License-Identifier: MIT
/*
 * The interpreter leaves its loop for each call of compiled code and each return to it, and starts
 * anew from the thread's registers. Compiled code updates only their `sp`. So until the interpreter
 * has taken up a call or a return, the others name frames that have ended, but may still look
 * whole.
 */
#include "runtime/openj9/frames/interpreter.h"

enum {
    MAX_LOOP_FRAMES = 8192, /* bytes */
    LONGEST_RETURN = 64,    /* bytes of a helper that returns to the interpreter */
    LONGEST_EXIT = 16,      /* and of one that returns from it */
    UNKNOWN_PC = LAST_FRAME_KIND + 1,
};

bool j9_try_caller(struct walker *walker, taddr pc, taddr sp)
{
    struct j9_sample *sample = &walker->sample;
    const struct j9_location *location = j9_walker_owner(walker, pc) == OWNER_CODE_CACHE
                                             ? j9_compiled_location(&walker->locations, pc, false)
                                             : NULL;
    if (!location)
        return false;
    if (j9_walk_compiled(sample, location, sp, true))
        return true;
    j9_take_back(sample);
    return false;
}

/* The interpreter keeps its pc in a register of the machine, so the thread's may be of an older
 * frame. */
static struct j9_registers thread_registers(const struct walker *walker)
{
    struct j9_registers registers = walker->registers;
    bool in_method = registers.literals >= MAX_PUSHED;
    if (in_method &&
        (registers.pc <= LAST_FRAME_KIND || registers.pc - walker->sample.call_in_pc <= 3))
        registers.pc = UNKNOWN_PC;
    return registers;
}

bool j9_walk_from_thread(struct walker *walker)
{
    return walker->described && j9_walk_interpreted(&walker->sample, thread_registers(walker));
}

/* Whether the call that compiled code left at the thread's `sp` has its frame. */
static bool has_taken_call(const struct walker *walker)
{
    return walker->sample.j2i && walker->sample.j2i <= walker->registers.sp;
}

/* Compiled code has called the interpreter, which has yet to make a frame. */
static bool walk_from_call(struct walker *walker)
{
    uint64_t word;
    taddr sp = walker->registers.sp;
    return !has_taken_call(walker) && stack_word(&walker->sample.java, sp, &word) &&
           j9_try_caller(walker, word, sp + SLOT);
}

/* The one address of compiled code in the machine's registers, or 0. */
static taddr held_return_address(const struct walker *walker, const struct cursor *cursor)
{
    taddr found = 0;
    for (unsigned i = 0; i < CURSOR_REGISTERS; i++) {
        taddr value = cursor->registers[i];
        if (!cursor_knows(cursor, i) || j9_walker_owner(walker, value) != OWNER_CODE_CACHE)
            continue;
        if (found && found != value)
            return 0;
        found = value;
    }
    return found;
}

/* The frame is made over the return address, which is held in a register meanwhile. */
static bool walk_from_half_made_call(struct walker *walker, const struct cursor *cursor)
{
    struct j9_registers bare = {.arguments = walker->sample.j2i, .pc = UNKNOWN_PC};
    if (has_taken_call(walker))
        return j9_walk_interpreted(&walker->sample, bare);
    return walk_from_call(walker) ||
           j9_try_caller(walker, held_return_address(walker, cursor), walker->registers.sp + SLOT);
}

/* After compiled code has returned to the interpreter, the address still lies under `sp`. Or 0. */
static taddr spent_return_address(struct walker *walker, taddr sp)
{
    struct j9_sample *sample = &walker->sample;
    uint64_t word;
    return stack_word(&sample->java, sp - SLOT, &word) &&
                   j9_returns_to_interpreter(sample, &sample->entry, word, sp)
               ? word
               : 0;
}

/* Compiled code has returned to the interpreter, which has yet to take up its frame. */
static bool walk_from_return(struct walker *walker)
{
    return j9_has_returned(&walker->sample, walker->registers) &&
           j9_walk_interpreted(&walker->sample, walker->sample.entry.i2j);
}

bool j9_walk_in_crossing(struct walker *walker, taddr pc, taddr sp)
{
    if (pc - spent_return_address(walker, sp) < LONGEST_RETURN)
        return j9_walk_interpreted(&walker->sample, walker->sample.entry.i2j);
    if (pc - walker->exit.helper >= LONGEST_EXIT)
        return false;
    /* It pushes the address, and returns. */
    uint64_t top;
    bool pushed = stack_word(&walker->sample.java, sp, &top) && top == walker->exit.to;
    return j9_try_caller(walker, walker->exit.to, pushed ? sp + SLOT : sp);
}

bool j9_walk_in_glue(struct walker *walker)
{
    if (!walker->described)
        return false;
    if (walk_from_call(walker))
        return true;
    if (walker->registers.literals < MAX_PUSHED)
        return j9_walk_from_thread(walker) || walk_from_return(walker);
    return walk_from_return(walker) || j9_walk_returning(&walker->sample, thread_registers(walker));
}

/* The machine register that points furthest into the method's bytecodes. */
static taddr running_bytecode(struct walker *walker, const struct cursor *cursor, taddr method)
{
    const struct j9_location *location =
        j9_interpreted_location(&walker->locations, method, UNKNOWN_PC);
    taddr pc = UNKNOWN_PC;
    for (unsigned i = 0; location && i < CURSOR_REGISTERS; i++)
        if (cursor_knows(cursor, i) &&
            cursor->registers[i] - location->method.bytecodes < location->method.length)
            pc = MAX(pc, cursor->registers[i]);
    return pc;
}

/* The interpreter tells the thread where it stands only when it calls out. Its own record is on the
 * native stack: the VM, the thread, the arguments and the method. The search starts at the outer
 * end, since the loop's large frame has gaps in which earlier calls have left look-alikes. */
static bool find_own_registers(const struct walker *walker, taddr sp, struct j9_registers *own)
{
    const struct stack_copy *java = &walker->sample.java;
    struct stack_copy native = *walker->sample.native;
    uint64_t vm, thread;
    for (taddr at = walker->native_sp; at - sp < MAX_LOOP_FRAMES; at -= SLOT)
        if (stack_word(&native, at, &vm) && vm == walker->vm->vm &&
            stack_word(&native, at + SLOT, &thread) && thread == walker->thread &&
            stack_word(&native, at + 2UL * SLOT, &own->arguments) &&
            stack_word(&native, at + 3UL * SLOT, &own->literals) &&
            own->arguments - java->address < java->size)
            return true;
    return false;
}

/* Whether each is what the interpreter started with, or what a return from compiled code sets. */
static bool may_be_returned_to(const struct walker *walker, struct j9_registers own)
{
    const struct j9_registers *thread = &walker->registers, *i2j = &walker->sample.entry.i2j;
    return (own.arguments == thread->arguments || own.arguments == i2j->arguments) &&
           (own.literals == thread->literals || own.literals == i2j->literals) &&
           (own.pc == thread->pc || own.pc == UNKNOWN_PC);
}

bool j9_walk_in_loop(struct walker *walker, const struct cursor *cursor)
{
    const struct j9_registers *thread = &walker->registers;
    struct j9_registers own = {0};
    if (!find_own_registers(walker, cursor_sp(cursor), &own))
        return !cursor->running && j9_walk_from_thread(walker);
    /* The helper by which the call will return stands in for the method. */
    if (j9_within(walker->vm->jit_library, own.literals))
        return walk_from_half_made_call(walker, cursor);
    bool told = own.arguments == thread->arguments, same_method = own.literals == thread->literals;
    if ((told || (same_method && own.arguments == thread->sp + SLOT)) && walk_from_call(walker))
        return true;
    if (own.literals < MAX_PUSHED)
        return ((told || !cursor->running) && j9_walk_from_thread(walker)) ||
               (same_method && walk_from_return(walker));
    own.pc = running_bytecode(walker, cursor, own.literals);
    if (may_be_returned_to(walker, own) && walk_from_return(walker))
        return true;
    if (own.pc == UNKNOWN_PC && told && same_method && !cursor->running)
        return j9_walk_from_thread(walker);
    return j9_walk_returning(&walker->sample, own);
}
