// SPDX-License-Identifier: MIT
/* What the parts of OpenJ9's walker share. */
#pragma once

#include "runtime/openj9/frames/owners.h"
#include "runtime/openj9/frames/walk.h"

struct walker {
    const struct openj9 *vm;
    struct j9_locations locations;
    struct j9_owners owners;
    const struct frame *stub;

    GHashTable *threads; /* id -> address */
    nanos searched;

    struct j9_sample sample;
    bool described;
    unsigned steps;
    guint given; /* frames, by the first step */
    enum step_end end;
    taddr thread;
    struct j9_registers registers;
    taddr return_address; /* which a helper has taken off the stack */
    struct {
        taddr helper, to;
    } exit;          /* how the interpreter last returned to compiled code, unless overwritten */
    taddr native_sp; /* with which the interpreter and the helpers' native code are called */
};

static inline enum owner j9_walker_owner(const struct walker *walker, taddr pc)
{
    return j9_owner_of(&walker->owners, walker->locations.memory, pc);
}

/* Implements frame_ops.step. */
enum step_end j9_walker_step(struct walker *walker, struct stack_copy *stack, struct cursor *cursor,
                             struct step *step);
