// SPDX-License-Identifier: MIT
/* All that a walker knows of one pc: the frames it stands for, and the way to their caller. */
#pragma once

#include "isa/exit.h"
#include "runtime/hotspot/frames/position.h"

struct location {
    taddr pc;
    enum pc_kind kind;
    struct known_blob *blob;
    struct exit_path exit; /* EXIT_NONE in a body where the frame is simply whole */

    bool resumable;        /* a caller's frame may be at this pc */
    bool calls_no_java;    /* since the VM has no record of it */
    bool is_deopt_handler; /* it stands in for another pc, which the frame keeps */
    bool is_barrier;       /* the callers are a virtual thread's, and in the heap */
    bool starts_barrier;   /* and none of them is being brought back yet */
    bool is_vague;         /* the first frame is a mark for what was inlined into the second */

    taddr method; /* of the first Java frame */
    void (*release)(void *frame);
    size_t count;
    const struct frame *frames[]; /* none in the interpreter, where the stack says which method */
};

GHashTable *location_table_new(void);

/* NULL if no live blob holds the pc. It holds until the walker's next `begin` or `doubt`. */
const struct location *location_find(struct walker *walker, taddr pc, enum pc_kind kind);

static inline struct location **recent_location(struct walker *walker, taddr pc)
{
    return &walker->recent_locations[(pc >> 2 ^ pc >> 13) % RECENT_LOCATIONS];
}

/* The same, and quick enough to be called twice for each frame of each sample. */
static inline const struct location *location_at(struct walker *walker, taddr pc, enum pc_kind kind)
{
    const struct location *location = *recent_location(walker, pc);
    bool is_good = location && location->pc == pc && location->kind == kind &&
                   location->blob->epoch == walker->epoch && !location->blob->gone &&
                   walker->sample_time >= location->blob->since;
    return is_good ? location : location_find(walker, pc, kind);
}
