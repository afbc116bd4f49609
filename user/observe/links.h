// SPDX-License-Identifier: MIT
/* Time added up by the call that led to it, by the place that threw an exception, and by work. */
#pragma once

#include "observe/work.h"

/* A call that optimised code makes, rather than inlines. */
struct call_link {
    taddr caller, root; /* the method with the call, and the one whose body that is inlined in */
    taddr callee;
    int bci;
    nanos time;       /* in the callee's own code */
    nanos small_time; /* the part of that in a body small enough to be inlined */
};

struct throw_link {
    const struct frame *thrower;
    const struct frame *user; /* the frame from there on that is most worth naming */
    nanos time;               /* making exceptions and unwinding */
};

struct links {
    GHashTable *calls, *throws; /* each is its own key */
    GHashTable *traps;          /* likewise, calls with no callee: where optimised code was left */
    Works *works;
    bool has_callers; /* a sample had more than its leaf */
};

struct links *links_new(void);
void links_free(struct links *links);
typedef struct links Links;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Links, links_free)

void links_sample(struct links *links, const struct observation *observation);
void links_merge(struct links *links, const struct links *more);
