// SPDX-License-Identifier: MIT
/*
 * A body's control flow, with the locations in it whose bytecode is known: its entry and returns,
 * the VM's records, and each check whose failure leads straight to a record.
 */
#pragma once

#include "isa/blocks.h"
#include "runtime/hotspot/frames/blobs.h"

enum {
    NO_INDEX = UINT16_MAX,
    ROOT_COPY = 0,
    MAX_NEIGHBOURS = 12,
};

/* The body's own method, or one copy of a method that was inlined into it. */
struct copy {
    taddr method;
    uint16_t caller, bci; /* of its call; a caller comes before its callees */
    uint16_t depth;
};

enum landmark_kind {
    LANDMARK_ENTRY,     /* before its bytecode, like all those that follow */
    LANDMARK_CHECK,     /* or the trap or slow path that one leads to, or a return */
    LANDMARK_POLL,      /* and in C1's code an access that may fault: no way leads around it */
    LANDMARK_JAVA_CALL, /* the invoke is in progress */
    LANDMARK_NOTE,      /* of DebugNonSafepoints: where the instructions before it came from */
};

struct landmark {
    uint16_t copy, bci;
    uint8_t kind;
};

/* A block's landmarks, or NO_INDEX. */
struct block_ends {
    uint16_t first; /* before its first instruction */
    uint16_t last;  /* the record at its end */
    uint16_t check; /* that of the branch which ends it */
};

struct landmarks {
    GArray *blocks, *copies, *all; /* struct block, copy and landmark */
    struct block_ends *ends;
    bool has_notes;
};

/* NULL if the body is torn or too large. It holds until the next call. */
const struct landmarks *landmarks_of(struct walker *walker, const struct known_blob *blob);

GHashTable *landmarks_table_new(void);

static inline const struct copy *landmarks_copy(const struct landmarks *landmarks, uint16_t index)
{
    return &g_array_index(landmarks->copies, struct copy, index);
}

static inline struct landmark landmarks_get(const struct landmarks *landmarks, uint16_t index)
{
    return g_array_index(landmarks->all, struct landmark, index);
}

/* The landmarks from which, or to which, control can flow without passing another. */
struct neighbours {
    size_t count;
    struct landmark found[MAX_NEIGHBOURS];
    bool is_partial; /* there are more, or control may come or go by a way that is not known */
    bool pops;       /* some code on the way does */
};

/* These two pass over notes. */
void landmarks_before(const struct landmarks *landmarks, uint16_t block, struct neighbours *result);
void landmarks_after(const struct landmarks *landmarks, uint16_t block, struct neighbours *result);

/* Whether the block may be in a loop that has neither a poll nor a Java call. */
bool landmarks_spin(const struct landmarks *landmarks, uint16_t block);
