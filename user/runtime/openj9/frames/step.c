// SPDX-License-Identifier: MIT
/*
 * Compiled code runs on the Java stack. The interpreter and the rest of the VM run on the native
 * one, and leave in the thread where its Java stack stands. So native frames are unwound as far as
 * the first pc that belongs to the VM's generated or assembly code, or to the interpreter. One step
 * then gives every Java frame. Native frames between those are left out.
 */
#include "runtime/openj9/frames/walker.h"

enum {
    MAX_STUB_SLOTS = 64,
    MAX_LOOP_FRAMES = 8192, /* bytes */
    UNKNOWN_PC = LAST_FRAME_KIND + 1,
};

/* Takes back the frames of a walk that got lost. */
static bool try_compiled(struct walker *walker, taddr pc, taddr sp)
{
    struct j9_sample *sample = &walker->sample;
    const struct j9_location *location = j9_walker_owner(walker, pc) == OWNER_CODE_CACHE
                                             ? j9_compiled_location(&walker->locations, pc, false)
                                             : NULL;
    guint before = sample->frames->len;
    if (location && j9_walk_compiled(sample, location, sp, true))
        return true;
    g_ptr_array_set_size(sample->frames, (gint)before);
    sample->innermost = NULL;
    return false;
}

/* Helpers and stubs keep no frames that could be unwound. Their caller is the first return address
 * on the stack, or in the thread, from which all the rest follows. */
static bool walk_from_stub(struct walker *walker, taddr sp, bool may_have_popped)
{
    uint64_t word;
    if (may_have_popped && try_compiled(walker, walker->return_address, sp))
        return true;
    for (taddr at = sp; at < sp + (taddr)MAX_STUB_SLOTS * SLOT; at += SLOT)
        if (stack_word(&walker->sample.java, at, &word) && try_compiled(walker, word, at + SLOT))
            return true;
    return false;
}

static bool walk_from_interpreter(struct walker *walker)
{
    struct j9_registers registers = walker->registers;
    /* It keeps its pc in a register of the machine, so the thread's may be of an older frame. */
    bool in_method = registers.literals >= MAX_PUSHED;
    if (in_method &&
        (registers.pc <= LAST_FRAME_KIND || registers.pc - walker->sample.call_in_pc <= 3))
        registers.pc = UNKNOWN_PC;
    return walker->described && j9_walk_interpreted(&walker->sample, registers);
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

/* Compiled code has called the interpreter, which has yet to make a frame. */
static bool walk_from_call(struct walker *walker)
{
    uint64_t word;
    taddr sp = walker->registers.sp;
    return stack_word(&walker->sample.java, sp, &word) && try_compiled(walker, word, sp + SLOT);
}

/* Compiled code has returned to the interpreter, which has yet to take up its frame. The return
 * address still lies under the stack pointer. */
static bool walk_from_return(struct walker *walker)
{
    struct j9_sample *sample = &walker->sample;
    uint64_t word;
    taddr sp = walker->registers.sp;
    if (!stack_word(&sample->java, sp - SLOT, &word) ||
        !j9_returns_to_interpreter(sample, &sample->entry, word, sp))
        return false;
    g_ptr_array_set_size(sample->frames, 0);
    sample->innermost = NULL;
    return j9_walk_interpreted(sample, sample->entry.i2j);
}

/* The interpreter tells the thread where it stands only when it calls out. Its own record is on the
 * native stack: the VM, the thread, the arguments and the method. */
static bool find_own_registers(const struct walker *walker, taddr sp, struct j9_registers *own)
{
    const struct stack_copy *java = &walker->sample.java;
    struct stack_copy native = *walker->sample.native;
    uint64_t vm, thread;
    for (taddr at = sp; at - sp < MAX_LOOP_FRAMES && stack_word(&native, at, &vm); at += SLOT)
        if (vm == walker->vm->vm && stack_word(&native, at + SLOT, &thread) &&
            thread == walker->thread && stack_word(&native, at + 2UL * SLOT, &own->arguments) &&
            stack_word(&native, at + 3UL * SLOT, &own->literals) &&
            own->arguments - java->address < java->size)
            return true;
    return false;
}

static bool walk_in_loop(struct walker *walker, const struct cursor *cursor)
{
    struct j9_registers own = {0};
    if (!find_own_registers(walker, cursor_sp(cursor), &own))
        return !cursor->running && walk_from_interpreter(walker);
    bool told = own.arguments == walker->registers.arguments;
    if (told && walk_from_call(walker))
        return true;
    if (own.literals < MAX_PUSHED)
        return (told || !cursor->running) && walk_from_interpreter(walker);
    own.pc = running_bytecode(walker, cursor, own.literals);
    if (own.pc == UNKNOWN_PC && told && !cursor->running &&
        own.literals == walker->registers.literals)
        return walk_from_interpreter(walker);
    return j9_walk_interpreted(&walker->sample, own);
}

/* A body calls stubs that lie within it. Their caller is that body, at a call of another method. */
static bool walk_from_own_stub(struct walker *walker, const struct j9_location *location, taddr sp)
{
    uint64_t word;
    if (!stack_word(&walker->sample.java, sp, &word) ||
        word - location->body.code >= location->body.code_size)
        return false;
    const struct j9_location *caller = j9_compiled_location(&walker->locations, word, false);
    return caller && caller->called != location->name && try_compiled(walker, word, sp + SLOT);
}

static bool walk_on_java_stack(struct walker *walker, const struct cursor *cursor, enum owner owner)
{
    taddr pc = cursor_pc(cursor), sp = cursor_sp(cursor);
    const struct j9_location *location =
        owner == OWNER_CODE_CACHE ? j9_compiled_location(&walker->locations, pc, cursor->running)
                                  : NULL;
    if (location && walk_from_own_stub(walker, location, sp))
        return true;
    if (location && j9_walk_compiled(&walker->sample, location, sp, location->frame_made))
        return true;
    if (location && walker->described) {
        g_ptr_array_set_size(walker->sample.frames, 0);
        return j9_walk_compiled(&walker->sample, location, sp, !location->frame_made);
    }
    if (location)
        return false;
    if (cursor->running)
        g_ptr_array_add(walker->sample.frames, (void *)walker->stub);
    return walk_from_stub(walker, sp, owner == OWNER_HELPER) || walk_from_interpreter(walker);
}

static bool walk_on_native_stack(struct walker *walker, const struct cursor *cursor,
                                 enum owner owner)
{
    if (owner == OWNER_INTERPRETER)
        return walk_in_loop(walker, cursor) || walk_from_return(walker);
    if (owner == OWNER_INTERPRETER_GLUE && walk_from_call(walker))
        return true;
    if (owner == OWNER_INTERPRETER_GLUE || j9_has_transition(&walker->sample, walker->registers))
        return walk_from_interpreter(walker) || walk_from_return(walker);
    taddr sp = walker->registers.sp;
    if (owner == OWNER_HELPER && cursor->running)
        g_ptr_array_add(walker->sample.frames, (void *)walker->stub);
    return try_compiled(walker, cursor_pc(cursor), sp) ||
           walk_from_stub(walker, sp, owner == OWNER_HELPER) || walk_from_interpreter(walker);
}

enum step_end j9_walker_step(struct walker *walker, struct stack_copy *stack, struct cursor *cursor,
                             struct step *step)
{
    struct j9_sample *sample = &walker->sample;
    enum owner owner = j9_walker_owner(walker, cursor_pc(cursor));
    /* The thread's registers may be stale, so the anchor is no second chance. */
    *step = (struct step){0};
    if (walker->stepped)
        return STEP_LOST;
    walker->stepped = true;
    if (!walker->described)
        sample->java = *stack;
    sample->native = stack;
    sample->innermost = NULL;
    g_ptr_array_set_size(sample->frames, 0);

    bool on_java_stack = sample->java.address == stack->address && owner != OWNER_INTERPRETER;
    bool whole = on_java_stack ? walk_on_java_stack(walker, cursor, owner)
                               : walk_on_native_stack(walker, cursor, owner);
    stack->overrun |= sample->java.overrun;

    const struct j9_location *innermost = sample->innermost;
    *step = (struct step){
        .frames = (const struct frame *const *)sample->frames->pdata,
        .count = sample->frames->len,
        .stubs = sample->frames->len > 0 && sample->frames->pdata[0] == walker->stub,
        .interprets = owner == OWNER_INTERPRETER || owner == OWNER_INTERPRETER_GLUE,
    };
    if (innermost) {
        step->is_vague = innermost->is_vague;
        step->method = innermost->key.method ?: innermost->body.method;
        step->body = innermost->key.method ? NULL : &innermost->body;
    }
    return whole ? STEP_FIRST : STEP_LOST;
}
