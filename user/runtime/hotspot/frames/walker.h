// SPDX-License-Identifier: MIT
/*
 * What the parts of HotSpot's walker share. All that it remembers of a blob or a method carries the
 * epoch in which it was last seen to be true, and is checked again on its first use in a later one.
 * When one has taken the location of another that was lately in use, samples from before that was
 * seen could be of either. They are lost rather than misnamed.
 */
#pragma once

#include "runtime/frames.h"
#include "runtime/hotspot/health/safepoint.h"
#include "runtime/hotspot/sites/marks.h"
#include "runtime/hotspot/vm/continuations.h"
#include "runtime/hotspot/vm/conventions.h"
#include "runtime/hotspot/vm/lines.h"
#include "runtime/hotspot/vm/scopes.h"
#include "runtime/hotspot/vm/threads.h"

struct frame_layout {
    struct field call_stub_return;
    struct field deopt_begin, deopt_mh_begin, deopt_offset, deopt_mh_offset, original_pc, stubs;
    struct field anchor_sp, anchor_pc, anchor_fp, wrapper_anchor;
    struct field access_flags, max_locals, pool_source, klass_source;
    struct field heap, collections, collecting;
};

enum {
    RECENT_LOCATIONS = 2048,
    RECENT_METHODS = 251,
};

struct walker {
    const struct hotspot *vm;
    struct walker_options options;
    struct memory *memory; /* a cache that is never older than the sample */
    nanos sample_time, read_time, epoch_time;
    uint64_t epoch;
    bool epoch_is_fresh; /* it began with the present contents of `memory` */
    taddr heap;
    uint32_t collections;
    bool just_collected; /* as of read_time */
    nanos quiet_since;   /* when `collections` were first seen to be over */

    struct conventions conventions;
    struct frame_layout layout;
    struct line_layout lines;
    struct marks_layout marks;
    struct scope_layout scopes;
    struct thread_layout threads;
    taddr call_stub_return;
    bool has_values; /* see has_value_objects */

    size_t remembered; /* entries in the three caches that follow */
    GHashTable *methods, *blobs, *locations;
    GPtrArray *all_blobs; /* with those that are gone, which locations may still point to */
    struct location *recent_locations[RECENT_LOCATIONS]; /* by pc; most frames are found here */
    struct known_method *recent_methods[RECENT_METHODS]; /* likewise, by address */
    GHashTable
        *landmarks; /* by blob; only a new location needs them, so they have their own bound */
    size_t landmark_bytes;
    bool unpacking;    /* the next interpreted frames may be ones that the VM has yet to fill in */
    taddr unfilled_pc; /* while unpacking: of those that may hold a dead frame's words, or 0 */
    struct {
        taddr sp, link;
    } chain; /* with a back chain: that of the frame that the last step arrived at */

    struct continuation_layout continuations; /* once a carrier has been met */
    struct stack_copy frozen;                 /* the sample's frames in the heap; see frozen.h */
    GPtrArray *thawed;                        /* the frames that were found there */
    const struct frame *entry_frame;          /* between a virtual thread's and its carrier's */
    taddr first_pc, first_method;             /* of the sample's innermost generated frame */
    GHashTable *virtual_names;                /* by id */

    struct stub_names *stub_names;
    GHashTable *java_threads; /* inner tid -> address */
    GHashTable *strangers;    /* by inner tid, `listings` when it was first missed */
    unsigned listings;
    nanos listed, listing_cost;
    struct safepoint_watch safepoint;
};

/* From when samples are of a blob or method that was `seen` in the location of one `last_used`
 * then. What no sample has met for long is no likelier to be in one than what none has ever met. */
static inline nanos successor_since(nanos seen, nanos last_used)
{
    return MIN(seen, last_used + 500 * MILLISECOND);
}

/* Once the target has exited, what is remembered is all there is for its last samples. */
bool walker_is_orphaned(const struct walker *walker);

/* Implements frame_ops.step. */
enum step_end walker_step(struct walker *walker, struct stack_copy *stack, struct cursor *cursor,
                          struct step *step);

/* The frame in a copy of a JavaFrameAnchor that lies at `address`. False if there is none. */
bool walker_anchor(const struct walker *walker, struct stack_copy *copy, taddr address,
                   struct stack_copy *stack, struct cursor *anchor);

/* The JavaThread that generated code keeps in a register, or 0. */
taddr walker_current_thread(const struct walker *walker, const struct cursor *leaf);
