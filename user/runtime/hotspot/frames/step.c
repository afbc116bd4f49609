// SPDX-License-Identifier: MIT
/*
 * From one of HotSpot's frames to its caller. Each way out is one that the code itself
 * would take, and counts only if it arrives where a call was made. The stack is never searched for
 * likely return addresses: those that earlier calls left behind would make up a stack.
 */
#include "runtime/hotspot/frames/frozen.h"
#include "runtime/hotspot/frames/locations.h"
#include "runtime/hotspot/frames/methods.h"
#include "runtime/hotspot/vm/codecache.h"

enum {
    WORD = sizeof(taddr)
};

struct walk {
    struct walker *walker;
    struct stack_copy *stack;
    struct cursor *cursor;
    const struct location *location;
    struct replay replay;
};

static const struct location *caller_at(const struct walk *walk, taddr pc)
{
    const struct location *location = location_at(walk->walker, without_signature(pc), PC_RETURN);
    bool is_in_java =
        walk->location->blob->role == ROLE_BODY && walk->location->pc < walk->location->blob->stubs;
    if (!location || (is_in_java && location->calls_no_java))
        return NULL;
    if (location->resumable)
        return location;
    /* These go back to a poll, or on to a handler. */
    enum blob_role role = walk->location->blob->role;
    bool goes_anywhere = role == ROLE_SAFEPOINT || role == ROLE_EXCEPTION;
    return goes_anywhere && location->blob->role == ROLE_BODY ? location : NULL;
}

/* Moves the cursor, if a caller may be there. */
static bool arrive(struct walk *walk, taddr pc, taddr sp, taddr fp)
{
    if (!caller_at(walk, pc))
        return false;
    cursor_place(walk->cursor, pc, sp, fp);
    if (HAS_BACK_CHAIN && replay_word(&walk->replay, sp, &walk->walker->chain.link))
        walk->walker->chain.sp = sp;
    return true;
}

/* A callee on its way in or out may have yet to store it, and then only its replay had it. */
static bool back_chain(const struct walk *walk, taddr *link)
{
    taddr sp = cursor_sp(&walk->replay.cursor);
    *link = walk->walker->chain.link;
    return (!walk->cursor->running && sp == walk->walker->chain.sp) ||
           replay_word(&walk->replay, sp, link);
}

static bool replay(struct walk *walk, bool with_recipe)
{
    const struct recipe *recipe = with_recipe ? walk->location->exit.recipe : NULL;
    return replay_run(&walk->replay, recipe, walk->stack, walk->cursor);
}

/* Compiled code uses the frame pointer as it likes, so that may well be unknown. */
static taddr replayed_fp(const struct walk *walk)
{
    return cursor_knows(&walk->replay.cursor, REGISTER_FP) ? cursor_fp(&walk->replay.cursor) : 0;
}

/* Of the frame as the cursor has it. With a back chain, that stands in for a frame pointer. */
static bool find_fp(struct walk *walk, taddr *fp)
{
    if (HAS_BACK_CHAIN)
        return replay(walk, false) && back_chain(walk, fp);
    *fp = cursor_fp(walk->cursor);
    return true;
}

/* At the pc that the replay left in a register. */
static bool arrive_by(struct walk *walk, unsigned number)
{
    const struct cursor *after = &walk->replay.cursor;
    return cursor_knows(after, number) &&
           arrive(walk, after->registers[number], cursor_sp(after), replayed_fp(walk));
}

static bool arrive_at_thrower(struct walk *walk)
{
    return arrive_by(walk, walk->walker->conventions.throwing_pc);
}

/* Through the two words that a frame pointer leads to, as they are after the replay. */
static bool leave_by_link(struct walk *walk, taddr link)
{
    taddr pc, fp;
    return replay_word(&walk->replay, link + RETURN_ADDRESS, &pc) &&
           replay_word(&walk->replay, link, &fp) && arrive(walk, pc, link + CALLER_SP, fp);
}

/* The same, as they are in the copy. */
static bool leave_by_copied_link(struct walk *walk, taddr link)
{
    taddr pc, fp;
    return stack_word(walk->stack, link + RETURN_ADDRESS, &pc) &&
           stack_word(walk->stack, link, &fp) && arrive(walk, pc, link + CALLER_SP, fp);
}

/* For a frame that is whole, perhaps once the code has run on a little, as in a prologue. */
static bool leave_frame(struct walk *walk, bool with_recipe)
{
    uint32_t size = walk->location->blob->frame_size;
    if (!size || !replay(walk, with_recipe))
        return false;
    taddr sp = cursor_sp(&walk->replay.cursor), chain = 0;
    return (!HAS_BACK_CHAIN || (back_chain(walk, &chain) && chain >= sp + size)) &&
           leave_by_link(walk, frame_link(sp, size, chain));
}

/* A whole frame of the blob's size ends with the caller's frame pointer and the return address. */
static bool leave_by_size(struct walk *walk)
{
    uint32_t size = walk->location->blob->frame_size;
    if (HAS_BACK_CHAIN)
        return leave_frame(walk, false);
    return size && leave_by_copied_link(walk, frame_link(cursor_sp(walk->cursor), size, 0));
}

/* The code returns, or jumps on and leaves that to other code. */
static bool leave_by_return(struct walk *walk)
{
    return replay(walk, true) &&
           (walk->location->exit.kind == EXIT_RETURN || replay_return(&walk->replay)) &&
           arrive_by(walk, REGISTER_PC);
}

static void take_frames(const struct location *location, struct step *step)
{
    step->frames = location->frames;
    step->count = location->count;
    step->is_vague = location->is_vague;
    step->method = location->method;
}

/* The VM sends the return to a deoptimised frame to a handler, and keeps the pc in the frame. The
 * call that ends C1's exception handler returns to the same address, and then there is none. */
static void find_original(struct walk *walk)
{
    const struct known_blob *blob = walk->location->blob;
    taddr pc, sp = cursor_sp(walk->cursor);
    if (HAS_BACK_CHAIN && find_fp(walk, &sp)) /* an interpreted callee moves it */
        sp -= blob->frame_size;
    taddr slot = sp + (uint64_t)(int64_t)blob->original_pc;
    if (stack_word(walk->stack, slot, &pc) && pc >= blob->code && pc < blob->stubs)
        walk->location = location_at(walk->walker, pc, PC_RETURN) ?: walk->location;
}

static enum step_end step_body(struct walk *walk, struct step *step)
{
    const struct known_blob *blob = walk->location->blob;
    walk->walker->unpacking = false;
    if (walk->location->is_deopt_handler)
        find_original(walk);
    const struct location *location = walk->location;
    take_frames(location, step);
    step->body = &blob->body;

    enum exit_kind kind = location->exit.kind;
    if (kind == EXIT_RETURN || kind == EXIT_TAIL || (kind != EXIT_NONE && !blob->frame_size)) {
        if (leave_by_return(walk)) {
            /* A trampoline of this body's own call is no second frame of it. */
            if (location->pc >= blob->stubs && blob->body.tier > 0)
                step->count = 0;
            return STEP_ON;
        }
    } else if (kind != EXIT_NONE && leave_frame(walk, true)) {
        return STEP_ON;
    }
    /* Exception handlers and polls jump out with the frame whole. */
    bool may_be_whole = kind != EXIT_RETURN && location->pc >= blob->frame_complete;
    return may_be_whole && leave_by_size(walk) ? STEP_ON : STEP_LOST;
}

static bool find_bci(const struct walk *walk, const struct known_method *method, taddr fp,
                     uint32_t *bci)
{
    const struct cursor *cursor = walk->cursor;
    const struct conventions *conventions = &walk->walker->conventions;
    bool is_jdk8 = walk->walker->vm->layout.heap.exists;
    taddr bcp = cursor->registers[conventions->bcp];
    if (!cursor_knows(cursor, conventions->bcp) || bcp - method->bytecodes >= method->size) {
        bcp = 0;
        replay_word(&walk->replay, fp + conventions->interpreter_bcp, &bcp);
    }
    /* JDK 8 turns the pointer into an index while it collects. */
    uint64_t index = is_jdk8 && bcp < method->size ? bcp : bcp - method->bytecodes;
    *bci = index < method->size ? (uint32_t)index : 0;
    return index < method->size || method->is_native || cursor->running;
}

/* The deoptimiser pushes empty frames that all have one pc, and fills them in from the oldest. So
 * the youngest may be empty yet, and with it each next one that has the same pc. */
static bool is_unfilled(struct walk *walk)
{
    if (walk->walker->unfilled_pc != walk->location->pc)
        walk->walker->unfilled_pc = 0;
    return walk->walker->unpacking && walk->walker->unfilled_pc != 0;
}

/* In a method's entry code the frame is the one that the replay has built. */
static enum step_end step_interpreted_frame(struct walk *walk, struct step *step)
{
    const struct replay *state = &walk->replay;
    taddr fp = replayed_fp(walk), address, pc, caller_sp, caller_fp;
    if ((HAS_BACK_CHAIN && !back_chain(walk, &fp)) ||
        !replay_word(state, fp + walk->walker->conventions.interpreter_method, &address))
        return STEP_LOST;
    struct known_method *method = is_unfilled(walk) ? NULL : method_at(walk->walker, address);
    uint32_t bci;
    if (method && find_bci(walk, method, fp, &bci)) {
        step->frames = method_interpreted(walk->walker, method, bci);
        step->count = 1;
        step->method = address;
    } else if (!walk->walker->unpacking) {
        return STEP_LOST;
    }

    if (HAS_BACK_CHAIN)
        return fp > cursor_sp(&state->cursor) && leave_by_link(walk, fp) ? STEP_ON : STEP_LOST;
    if (!replay_word(state, fp + RETURN_ADDRESS, &pc) || !replay_word(state, fp, &caller_fp) ||
        !replay_word(state, fp + INTERPRETER_SENDER_SP, &caller_sp))
        return STEP_LOST;
    if (walk->walker->conventions.has_operand_pointer)
        caller_sp = MAX(caller_sp, fp + CALLER_SP);
    return caller_sp > fp && arrive(walk, pc, caller_sp, caller_fp) ? STEP_ON : STEP_LOST;
}

/* Entry code that has yet to make room for the locals. Its frame is still in the registers. */
static enum step_end step_entering(struct walk *walk, struct step *step)
{
    const struct conventions *conventions = &walk->walker->conventions;
    struct cursor *after = &walk->replay.cursor;
    if (!walk->cursor->running || !replay(walk, false) || !replay_return(&walk->replay))
        return STEP_LOST;
    taddr address = after->registers[conventions->method];
    struct known_method *method = method_at(walk->walker, address);
    if (!method)
        return STEP_LOST;
    step->frames = method_interpreted(walk->walker, method, 0);
    step->count = 1;
    step->method = address;
    if (!HAS_BACK_CHAIN)
        cursor_sp(after) = after->registers[conventions->sender_sp];
    return arrive_by(walk, REGISTER_PC) ? STEP_ON : STEP_LOST;
}

/*
 * The interpreter has no frame of its own after it has removed one, in its small intrinsics and in
 * its subroutines. The frame pointer may then be that of a far older frame, so it must not be used.
 */
static enum step_end step_interpreter(struct walk *walk, struct step *step)
{
    bool is_whole = HAS_BACK_CHAIN && !walk->cursor->running;
    enum exit_kind kind = is_whole ? EXIT_NONE : walk->location->exit.kind;
    step->interprets = true;
    if (kind == EXIT_RETURN || kind == EXIT_TAIL) {
        if (leave_by_return(walk))
            return STEP_ON;
        if (kind == EXIT_RETURN)
            return STEP_LOST;
    }
    if (kind == EXIT_JUMP && replay(walk, true)) {
        if (arrive_by(walk, REGISTER_PC) || arrive_at_thrower(walk))
            return STEP_ON;
        if (cursor_knows(&walk->replay.cursor, REGISTER_PC))
            return STEP_LOST;
    }
    /* Bytecodes move the stack pointer by amounts that only they know; the frame does not care.
     * A jump to an unknown place keeps the frame too, as after a native call in JDK 25. */
    bool keeps_frame = kind == EXIT_SETTLED || kind == EXIT_DISPATCH || kind == EXIT_JUMP;
    bool knows_sp = replay(walk, walk->cursor->running && keeps_frame);
    bool lacks_fp = walk->walker->conventions.has_operand_pointer &&
                    !cursor_knows(&walk->replay.cursor, REGISTER_FP);
    bool is_entering = HAS_BACK_CHAIN ? !knows_sp : lacks_fp;
    return is_entering ? step_entering(walk, step) : step_interpreted_frame(walk, step);
}

bool walker_anchor(const struct walker *walker, struct stack_copy *copy, taddr address,
                   struct stack_copy *stack, struct cursor *anchor)
{
    const struct frame_layout *layout = &walker->layout;
    taddr sp, pc, fp = 0;
    if (!stack_word(copy, address + layout->anchor_sp.offset, &sp) || !sp ||
        !stack_word(copy, address + layout->anchor_pc.offset, &pc) ||
        (layout->anchor_fp.exists && !stack_word(copy, address + layout->anchor_fp.offset, &fp)))
        return false;
    if (!pc && sp > stack->address && sp <= stack->address + stack->size)
        stack_word(stack, sp + RETURN_FROM_SP, &pc);
    cursor_place(anchor, pc, sp, fp);
    return true;
}

taddr walker_current_thread(const struct walker *walker, const struct cursor *leaf)
{
    unsigned number = walker->conventions.thread;
    return cursor_knows(leaf, number) ? leaf->registers[number] : 0;
}

/* Where the call stub keeps the registers of its caller, with the return address last. */
static bool leave_by_saved_registers(struct walk *walk, taddr fp)
{
    struct cursor caller = {0};
    taddr at = fp + walk->walker->conventions.entry_saved_registers, pc;
    register_set saved = CALLEE_SAVED;
    for (; saved; saved &= saved - 1, at += WORD)
        if (!stack_word(walk->stack, at, &caller.registers[__builtin_ctzll(saved)]))
            return false;
    if (!stack_word(walk->stack, at, &pc))
        return false;
    cursor_place(&caller, pc, fp + CALLER_SP, cursor_fp(&caller));
    caller.known |= CALLEE_SAVED;
    *walk->cursor = caller;
    return true;
}

/* The call stub is how native code calls Java. Its wrapper keeps the last Java frame before it. */
static enum step_end step_entry(struct walk *walk, struct step *step)
{
    struct stack_copy *stack = walk->stack;
    taddr fp, wrapper, last_sp, pc, caller_fp;
    if (!find_fp(walk, &fp) || fp < cursor_sp(walk->cursor) ||
        !stack_word(stack, fp + walk->walker->conventions.entry_call_wrapper, &wrapper) ||
        wrapper <= fp)
        return STEP_LOST;
    taddr anchor = wrapper + walk->walker->layout.wrapper_anchor.offset;
    if (!stack_word(stack, anchor + walk->walker->layout.anchor_sp.offset, &last_sp))
        return STEP_LOST;
    if (!last_sp)
        return STEP_FIRST;

    step->has_anchor = walker_anchor(walk->walker, stack, anchor, stack, &step->anchor);
    if (walk->walker->conventions.entry_saved_registers)
        return leave_by_saved_registers(walk, fp) ? STEP_ON : STEP_LOST;
    if (!stack_word(stack, fp + RETURN_ADDRESS, &pc) || !stack_word(stack, fp, &caller_fp))
        return STEP_LOST;
    cursor_place(walk->cursor, pc, fp + CALLER_SP, caller_fp);
    return STEP_ON;
}

/* An adapter makes room for arguments under a compiled caller, and passes on where that ended. */
static bool leave_adapter(struct walk *walk)
{
    struct cursor *after = &walk->replay.cursor;
    unsigned sender_sp = walk->walker->conventions.sender_sp;
    if (HAS_BACK_CHAIN) /* which it keeps intact */
        return ((replay(walk, true) && replay_return(&walk->replay)) ||
                (replay(walk, false) && replay_return(&walk->replay))) &&
               arrive_by(walk, REGISTER_PC);
    if (!replay(walk, true) || !replay_return(&walk->replay))
        return false;
    const struct location *caller = caller_at(walk, cursor_pc(after));
    if (caller && caller->blob->role == ROLE_BODY && walk->location->exit.kind != EXIT_TAIL) {
        if (!cursor_knows(after, sender_sp))
            return false;
        cursor_sp(after) = after->registers[sender_sp];
    }
    return arrive_by(walk, REGISTER_PC);
}

static bool leave_routine(struct walk *walk)
{
    enum exit_kind kind = walk->location->exit.kind;
    const struct cursor *after = &walk->replay.cursor;
    if (kind == EXIT_NONE || !replay(walk, true))
        return false;
    if (kind == EXIT_JUMP && arrive_at_thrower(walk))
        return true;
    /* The VM and libraries call some routines too. */
    if (kind == EXIT_RETURN && cursor_knows(after, REGISTER_PC) &&
        !codecache_heap_at(walk->walker->vm, cursor_pc(after))) {
        cursor_place(walk->cursor, cursor_pc(after), cursor_sp(after), replayed_fp(walk));
        return true;
    }
    return leave_by_return(walk);
}

/* Whichever register these jump through, the return address that they dropped is still there. */
static bool leave_for_handler(struct walk *walk)
{
    enum exit_kind kind = walk->location->exit.kind;
    if (kind != EXIT_JUMP && kind != EXIT_RETURN)
        return leave_routine(walk);
    if (!replay(walk, true))
        return false;
    taddr sp = cursor_sp(&walk->replay.cursor), pc;
    /* A copy that starts at the stack pointer lacks it, but it was popped into this register. */
    unsigned thrower = walk->walker->conventions.throwing_pc;
    bool was_popped = sp == walk->stack->address && cursor_knows(walk->cursor, thrower);
    return arrive_at_thrower(walk) ||
           (was_popped && arrive(walk, walk->cursor->registers[thrower], sp, replayed_fp(walk))) ||
           (replay_word(&walk->replay, sp - WORD, &pc) &&
            arrive(walk, pc, sp, replayed_fp(walk))) ||
           (stack_word(walk->stack, sp - WORD, &pc) && arrive(walk, pc, sp, replayed_fp(walk)));
}

/* Its code goes on to replace the caller's frame, so there is no reading ahead. For its second
 * call it has a frame pointer, and may have aligned the stack. */
static bool leave_deoptimiser(struct walk *walk)
{
    struct cursor *cursor = walk->cursor;
    taddr fp, aligned_end = cursor_sp(cursor) + WORD + walk->location->blob->frame_size;
    bool has_link = HAS_BACK_CHAIN || cursor_fp(cursor) + CALLER_SP == aligned_end;
    bool left =
        has_link ? find_fp(walk, &fp) && leave_by_copied_link(walk, fp) : leave_by_size(walk);
    walk->walker->unpacking = true;
    walk->walker->unfilled_pc = cursor_pc(cursor);
    return left;
}

static bool leave_stub(struct walk *walk)
{
    bool has_called = !walk->cursor->running;
    switch (walk->location->blob->role) {
    case ROLE_ADAPTER:
        return leave_adapter(walk);
    case ROLE_DISPATCH:
        return replay(walk, false) && replay_return(&walk->replay) && arrive_by(walk, REGISTER_PC);
    case ROLE_DEOPTIMISER:
        return has_called && leave_deoptimiser(walk);
    case ROLE_EXCEPTION:
        return (has_called && leave_by_size(walk)) || leave_for_handler(walk);
    case ROLE_SAFEPOINT:
        return has_called ? leave_by_size(walk) : leave_routine(walk);
    default:
        return leave_routine(walk) || (has_called && leave_by_size(walk));
    }
}

static enum step_end step_stub(struct walk *walk, struct step *step)
{
    const struct location *location = walk->location;
    if (location->starts_barrier && location->kind == PC_RETURN)
        return frozen_cross(walk->walker, walk->stack, walk->cursor, step);
    if (location->is_barrier && location->kind == PC_RETURN)
        return STEP_CUT;
    take_frames(location, step);
    step->dispatches = location->blob->role == ROLE_DISPATCH;
    step->deoptimises = location->blob->role == ROLE_DEOPTIMISER;
    if (location->is_barrier)
        return STEP_CUT;
    return leave_stub(walk) ? STEP_ON : STEP_LOST;
}

enum step_end walker_step(struct walker *walker, struct stack_copy *stack, struct cursor *cursor,
                          struct step *step)
{
    /* Both are large, and this runs for every frame: set only what is read. */
    struct walk walk;
    walk.walker = walker;
    walk.stack = stack;
    walk.cursor = cursor;
    step->count = step->stubs = 0;
    step->method = 0;
    step->body = NULL;
    step->is_vague = false;
    step->call = (struct call_note){0};
    step->interprets = step->dispatches = step->deoptimises = step->has_anchor = false;

    if (cursor_pc(cursor) == walker->call_stub_return)
        return step_entry(&walk, step);
    enum pc_kind kind = !cursor->running ? PC_RETURN : cursor->timed ? PC_TIMED : PC_STOPPED;
    walk.location = location_at(walker, cursor_pc(cursor), kind);
    if (!walk.location)
        return STEP_LOST;
    if (!walker->first_pc) {
        walker->first_pc = walk.location->pc;
        walker->first_method = walk.location->blob->body.method;
    }
    if (walk.location->blob->role == ROLE_BODY)
        return step_body(&walk, step);
    return walk.location->blob->role == ROLE_INTERPRETER ? step_interpreter(&walk, step)
                                                         : step_stub(&walk, step);
}
