// SPDX-License-Identifier: MIT
/* A walk over a copy of a Java stack, which OpenJ9 keeps apart from the thread's native one. */
#pragma once

#include "runtime/openj9/frames/locations.h"

enum {
    SLOT = sizeof(taddr),
    I2J_RETURNS = 9
};

/* The interpreter's registers. A small `pc` is the kind of a frame that is not a method's, and
 * `literals` is then the bytes pushed on that frame. Otherwise it is the method. */
struct j9_registers {
    taddr sp, arguments, literals, pc;
};

/* The thread's record of one entry from native code into Java. */
struct j9_entry {
    taddr outer;
    struct j9_registers i2j; /* where the interpreter last called compiled code */
};

/* What is the same for each attempt at one sample. */
struct j9_sample {
    struct j9_locations *locations;
    taddr call_in_pc, i2j_returns[I2J_RETURNS];
    struct stack_copy java, *native;
    taddr j2i; /* the frame in which compiled code last called the interpreter */
    struct j9_entry entry;
    GPtrArray *frames;
    guint stubs; /* the first frames; each walk replaces the rest */
    const struct j9_location *innermost, *caller; /* and sets these */
};

/* Drops what the last walk found. */
static inline void j9_take_back(struct j9_sample *sample)
{
    g_ptr_array_set_size(sample->frames, (gint)sample->stubs);
    sample->innermost = sample->caller = NULL;
}

/* These are true if they reach the thread's first frame. A start that proves wrong adds no frames.
 */

/* From a compiled frame. Unless it is `made`, the return address is at `sp`. */
bool j9_walk_compiled(struct j9_sample *sample, const struct j9_location *location, taddr sp,
                      bool made);

/* From the frame that `registers` describe. */
bool j9_walk_interpreted(struct j9_sample *sample, struct j9_registers registers);

/* The same, if that frame may be returning to compiled code, and so be unknown to the thread. */
bool j9_walk_returning(struct j9_sample *sample, struct j9_registers registers);

/* Whether a return to `pc` that leaves `sp` goes to where `entry` last called compiled code. */
bool j9_returns_to_interpreter(const struct j9_sample *sample, const struct j9_entry *entry,
                               taddr pc, taddr sp);

/* Whether the thread's `registers` are as a return from compiled code to the interpreter leaves
 * them. */
bool j9_has_returned(const struct j9_sample *sample, struct j9_registers registers);

/* Whether `registers` describe a frame that compiled code has made for a call into the VM. */
bool j9_has_transition(struct j9_sample *sample, struct j9_registers registers);

enum {
    LAST_FRAME_KIND = 16,
    MAX_PUSHED = 1 << 16 /* bytes; no method lies so low */
};
