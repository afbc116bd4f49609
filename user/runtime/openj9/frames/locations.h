// SPDX-License-Identifier: MIT
/* What a walker remembers of the pcs that it meets. */
#pragma once

#include "runtime/frames.h"
#include "runtime/openj9/frames/calls.h"
#include "runtime/openj9/vm/methods.h"

/* A pc in a body, or a bytecode of an interpreted method. */
struct j9_location {
    struct location_key {
        taddr pc;
        taddr method; /* 0 in a body */
        bool running;
    } key;
    nanos checked;

    struct body body;
    uint32_t frame_slots;
    bool frame_made;
    bool is_vague;           /* the first frame is a mark for what was inlined into the second */
    struct j9_method method; /* if it is interpreted */
    guint name, called;      /* hashes: of the outermost method, and of what the innermost calls */

    taddr innermost; /* the method of the first frame that is no mark */
    struct j9_call call;

    size_t count;
    const struct frame *frames[]; /* the innermost first */
};

struct j9_locations {
    const struct openj9 *vm;
    struct walker_options options;
    struct memory *memory; /* a cache that lasts for one sample */
    GHashTable *known;
    nanos now, doubted;
};

void j9_locations_init(struct j9_locations *locations, const struct openj9 *vm,
                       const struct walker_options *options);
void j9_locations_clear(struct j9_locations *locations);

/* Ends the life of what the next two have returned. */
void j9_locations_begin(struct j9_locations *locations, nanos time);

/* NULL unless `pc` is in a body. It is a return address unless it is `running`. */
const struct j9_location *j9_compiled_location(struct j9_locations *locations, taddr pc,
                                               bool running);

/* NULL unless `method` is one. A `pc` outside its bytecodes gives a frame without a line. */
const struct j9_location *j9_interpreted_location(struct j9_locations *locations, taddr method,
                                                  taddr pc);
