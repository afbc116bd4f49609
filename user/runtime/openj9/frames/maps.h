// SPDX-License-Identifier: MIT
/* A body's stack maps and inlined calls, which lead from its code to bytecodes. */
#pragma once

#include "runtime/openj9/vm/jprofile.h"

struct j9_maps {
    struct j9_position last, next; /* the last is the one at or before an offset */
    uint64_t start;                /* of the last */
};

/* The stack maps on both sides of `offset`. */
struct j9_maps j9_maps_at(const struct openj9 *vm, struct memory *memory, taddr body,
                          uint64_t offset);

struct j9_inlined {
    taddr method;
    struct j9_position call;
};

/* The inlined call that a position is in. False, with `inlined` the body's own method, if none. */
bool j9_inlined_at(const struct openj9 *vm, struct memory *memory, const struct body *body,
                   struct j9_position position, struct j9_inlined *inlined);

/* Whether a method is inlined for the call at `position`. */
bool j9_inlines_for(const struct openj9 *vm, struct memory *memory, const struct body *body,
                    struct j9_position position);
