// SPDX-License-Identifier: MIT
/*
 * What JProfiling, OpenJ9's profiler of blocks and values, keeps of a body.
 *
 * The blob does not describe the compiler's own structures. The offsets here are those of releases
 * 0.49 and 0.59, and each read checks them against what the structures say of one another.
 */
#pragma once

#include "runtime/openj9/openj9.h"

enum jprofile_kind {
    JPROFILE_NONE,
    JPROFILE_LASTING,
    /* Made to profile a very hot method for a moment. Only its counts get it replaced. */
    JPROFILE_PASSING,
    JPROFILE_UNKNOWN, /* its structures are not as expected */
};

enum jprofile_kind jprofile_kind(const struct openj9 *vm, struct memory *memory,
                                 const struct body *body);

/* All of it is freed with the body. */
struct jprofile {
    uint32_t block_count;
    int32_t entry_block;
    taddr counters; /* 32 bits for each block, of which only some are counted */
    taddr positions, derivations;
    taddr first_table;
};

/* False if the body has no profile, or one that is not as expected. */
bool jprofile_read(const struct openj9 *vm, struct memory *memory, const struct body *body,
                   struct jprofile *profile);

/* A position in the bytecodes of a body's method, or of one that is inlined in it. */
struct j9_position {
    int32_t caller; /* an index into the inlined calls, or -1 for the body's own method */
    int32_t bci;
};

static inline struct j9_position j9_position_of(uint32_t word)
{
    return (struct j9_position){(int32_t)(word << 17) >> 19, (int32_t)word >> 15};
}

/* How often a block ran: a sum of counters, less another. */
struct block_count {
    struct j9_position position;
    uint64_t value;
};

/* Appends those counters to `terms` (struct term). False if the VM found no way to derive it. */
bool jprofile_block(struct memory *memory, const struct jprofile *profile, uint32_t block,
                    struct block_count *count, GArray *terms);

enum {
    VALUE_SLOTS = 4
};

/* The commonest values at one position. */
struct value_table {
    taddr address, counters, end;
    struct j9_position position;
    bool of_classes, full;
    unsigned other; /* the slot that counts all further values */
    uint64_t keys[VALUE_SLOTS];
    uint32_t counts[VALUE_SLOTS];
};

/* Its tables (struct value_table), or NULL if one is not as expected. */
GArray *jprofile_tables(const struct openj9 *vm, struct memory *memory,
                        const struct jprofile *profile);
