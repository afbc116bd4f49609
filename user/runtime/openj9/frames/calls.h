// SPDX-License-Identifier: MIT
/* What a pc in a body has to do with a virtual or an interface call, and what a sample shows of it.
 */
#pragma once

#include "runtime/call_note.h"
#include "runtime/openj9/vm/jprofile.h"

struct j9_call {
    enum {
        CALL_NONE,
        CALL_DISPATCH,
        CALL_RETURN, /* of the method that was found */
        CALL_LOOKUP, /* a return from the VM's search for it */
    } part;
    struct j9_position position;
    taddr method; /* that has the call */
    uint32_t bci;

    bool inlines;
    taddr expected[2]; /* some of the methods that it was compiled for, or 0 */

    bool is_entry, is_brief; /* of a running pc, as that of a callee */
};

/* `pc` is a return address unless it is `running`. */
struct j9_call j9_call_at(const struct openj9 *vm, struct memory *memory, const struct body *body,
                          taddr pc, bool running);

/* Of a sample in the code that makes the call, or in a helper under it. */
struct call_note j9_note_in_caller(const struct j9_call *call);

/* Of a sample at `own` in the method `callee`. */
struct call_note j9_note_in_callee(const struct j9_call *call, const struct j9_call *own,
                                   taddr callee);
