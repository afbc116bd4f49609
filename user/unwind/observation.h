// SPDX-License-Identifier: MIT
/* What the unwinder makes of one raw sample. */
#pragma once

#include <sample.h>

#include "isa/registers.h"
#include "profile/profile.h"
#include "runtime/call_note.h"
#include "runtime/runtime.h"

enum {
    MAX_DEPTH = 4096 /* frames; a deeper stack keeps its top and is cut */
};

/* Its pointers hold only until the next sample. */
struct observation {
    struct sample sample;
    const struct runtime *runtime; /* NULL while a spawned JVM is starting */
    taddr pc;
    struct registers registers;
    const struct thread_description *description; /* of its thread, if that was just read */

    /* The innermost Java frame, inlined or not, and its method; NULL and 0 if there is none. */
    const struct frame *java_frame;
    taddr method;
    /* The body which that frame ran in. For an interpreted frame only its method is set. */
    struct body body;
    /* The Java frame that called that body, if the stack goes so far. */
    struct caller {
        taddr method, root; /* its own method, and that of the body which it is inlined in */
        uint32_t bci;
        uint8_t tier;
    } caller;
    struct call_note call;
    bool has_stack;        /* it was unwound beyond its leaf */
    bool in_java;          /* that frame is the leaf, kernel frames aside */
    bool in_dispatch_stub; /* the leaf is a vtable or itable stub, which that frame called */
    bool knows_waits, enters_monitor, at_safepoint; /* as in struct thread_state */
    bool deoptimising; /* the VM is turning a compiled frame into interpreted ones */
    bool unpacking;    /* that frame is gone already, so the innermost one is a caller */
};
