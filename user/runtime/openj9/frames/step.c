// SPDX-License-Identifier: MIT
/*
 * Compiled code runs on the Java stack. The interpreter and the rest of the VM run on the native
 * one, and leave in the thread where its Java stack stands. So native frames are unwound as far as
 * the first pc that belongs to the VM's generated or assembly code, or to the interpreter. One walk
 * then finds every Java frame, without the native ones between them. A first step gives the
 * innermost, and a second the rest, so that the caller is known. Neither moves the cursor.
 */
#include "runtime/openj9/frames/interpreter.h"

enum {
    MAX_STUB_SLOTS = 64,
};

static void add_stub(struct walker *walker)
{
    j9_take_back(&walker->sample);
    g_ptr_array_add(walker->sample.frames, (void *)walker->stub);
    walker->sample.stubs++;
}

/* Helpers and stubs keep no frames that could be unwound. Their caller is the first return address
 * on the stack, or in the thread, from which all the rest follows. */
static bool walk_from_stub(struct walker *walker, taddr sp, bool may_have_popped)
{
    uint64_t word;
    if (may_have_popped && j9_try_caller(walker, walker->return_address, sp))
        return true;
    for (taddr at = sp; at < sp + (taddr)MAX_STUB_SLOTS * SLOT; at += SLOT)
        if (stack_word(&walker->sample.java, at, &word) && j9_try_caller(walker, word, at + SLOT))
            return true;
    return false;
}

/* A body calls stubs that lie within it. Their caller is that body, at a call of another method. */
static bool walk_from_own_stub(struct walker *walker, const struct j9_location *location, taddr sp)
{
    uint64_t word;
    if (!stack_word(&walker->sample.java, sp, &word) ||
        word - location->body.code >= location->body.code_size)
        return false;
    const struct j9_location *caller = j9_compiled_location(&walker->locations, word, false);
    return caller && caller->called != location->name && j9_try_caller(walker, word, sp + SLOT);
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
    if (location)
        return walker->described &&
               j9_walk_compiled(&walker->sample, location, sp, !location->frame_made);
    if (cursor->running)
        add_stub(walker);
    return j9_walk_in_crossing(walker, pc, sp) ||
           walk_from_stub(walker, sp, owner == OWNER_HELPER) || j9_walk_from_thread(walker);
}

static bool walk_on_native_stack(struct walker *walker, const struct cursor *cursor,
                                 enum owner owner)
{
    if (j9_has_transition(&walker->sample, walker->registers))
        return j9_walk_from_thread(walker);
    taddr sp = walker->registers.sp;
    if (owner == OWNER_HELPER && cursor->running)
        add_stub(walker);
    return j9_walk_in_crossing(walker, cursor_pc(cursor), sp) ||
           j9_try_caller(walker, cursor_pc(cursor), sp) ||
           walk_from_stub(walker, sp, owner == OWNER_HELPER) || j9_walk_from_thread(walker);
}

static bool walk(struct walker *walker, const struct cursor *cursor, enum owner owner)
{
    if (owner == OWNER_INTERPRETER)
        return j9_walk_in_loop(walker, cursor);
    if (owner == OWNER_INTERPRETER_GLUE)
        return j9_walk_in_glue(walker);
    return walker->sample.java.address == walker->sample.native->address
               ? walk_on_java_stack(walker, cursor, owner)
               : walk_on_native_stack(walker, cursor, owner);
}

static bool is_optimised(const struct walker *walker, const struct j9_location *location)
{
    return location && location->body.tier >= walker->vm->runtime.ops->tiers.first_optimised;
}

/* A callee's own dispatch belongs to its own call. */
static struct call_note note_call(const struct walker *walker, const struct cursor *cursor)
{
    const struct j9_location *own = walker->sample.innermost, *caller = walker->sample.caller;
    struct call_note note = {0};
    if (!own || !cursor->running)
        return note;
    if (is_optimised(walker, own))
        note = j9_note_in_caller(&own->call);
    if (!note.sign && own->key.running && is_optimised(walker, caller))
        note = j9_note_in_callee(&caller->call, &own->call, own->body.method);
    return note;
}

/* The frames from `first` to `end`, the innermost method of which is at `location`. */
static struct step step_over(const struct j9_sample *sample, guint first, guint end,
                             const struct j9_location *location)
{
    struct step step = {.frames = (const struct frame *const *)sample->frames->pdata + first,
                        .count = end - first};
    if (location) {
        step.is_vague = location->is_vague;
        step.method = location->innermost;
        step.body = location->key.method ? NULL : &location->body;
    }
    return step;
}

static enum step_end step_innermost(struct walker *walker, struct stack_copy *stack,
                                    const struct cursor *cursor, struct step *step)
{
    struct j9_sample *sample = &walker->sample;
    enum owner owner = j9_walker_owner(walker, cursor_pc(cursor));
    if (!walker->described)
        sample->java = *stack;
    sample->native = stack;
    sample->stubs = 0;
    j9_take_back(sample);

    bool whole = walk(walker, cursor, owner);
    stack->overrun |= sample->java.overrun;
    walker->end = whole ? STEP_FIRST : STEP_LOST;

    walker->given =
        sample->caller ? sample->stubs + (guint)sample->innermost->count : sample->frames->len;
    *step = step_over(sample, 0, walker->given, sample->innermost);
    step->stubs = sample->stubs;
    step->interprets = owner == OWNER_INTERPRETER || owner == OWNER_INTERPRETER_GLUE;
    step->call = note_call(walker, cursor);
    step->dispatches = step->call.sign == SIGN_DISPATCHING;
    return sample->caller ? STEP_ON : walker->end;
}

enum step_end j9_walker_step(struct walker *walker, struct stack_copy *stack, struct cursor *cursor,
                             struct step *step)
{
    struct j9_sample *sample = &walker->sample;
    *step = (struct step){0};
    walker->steps++;
    if (walker->steps == 1)
        return step_innermost(walker, stack, cursor, step);
    /* The thread's registers may be stale, so the anchor is no second chance. */
    if (walker->steps > 2 || !sample->caller)
        return STEP_LOST;
    *step = step_over(sample, walker->given, sample->frames->len, sample->caller);
    return walker->end;
}
