// SPDX-License-Identifier: MIT
/* The code with which OpenJ9 finds the method that a virtual or an interface call runs. */
#pragma once

#include "target/memory.h"

enum {
    MAX_SLOTS = 12
};

/* The code of one body. */
struct code_span {
    taddr start;
    uint32_t size;
};

/* A row of slots, each of which calls one method for one class, and then a look-up for the rest. */
struct dispatch {
    taddr start, end;
    taddr first_call;
    unsigned profiled; /* how many slots the compiler filled; the VM fills the others later */
    taddr targets[MAX_SLOTS]; /* what each calls */
};

struct dispatch_ops {
    /* The one that holds `pc`. */
    bool (*dispatch_at)(struct memory *memory, struct code_span body, taddr pc,
                        struct dispatch *dispatch);
    /* A look-up that lies out of line calls the VM. For that call's return address: where the
     * dispatch ends. Otherwise 0. */
    taddr (*lookup_end)(struct memory *memory, struct code_span body, taddr pc);
    /* Whether `pc` lies on a short way from the body's start to a return, without calls or loops.
     */
    bool (*is_brief)(struct memory *memory, struct code_span body, taddr pc);
};

/* NULL on a machine for which they are not known. */
extern const struct dispatch_ops *const isa_dispatch_ops;
