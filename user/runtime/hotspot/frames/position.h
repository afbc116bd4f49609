// SPDX-License-Identifier: MIT
/*
 * Which methods a pc in a body stands for. The VM records that only for calls that may stop at a
 * safepoint and for polls, so elsewhere it is inferred. The outermost method is always exact.
 */
#pragma once

#include "isa/exit.h"
#include "runtime/hotspot/frames/blobs.h"

/* Which instruction a pc stands for. */
enum pc_kind {
    PC_RETURN,  /* the call before it */
    PC_STOPPED, /* its own, which may have faulted */
    PC_TIMED,   /* the one that ran last: an interrupt comes after the slow instruction */
};

struct position {
    struct scope scopes[MAX_SCOPES]; /* those that are certain, the innermost first */
    size_t count;                    /* at least 1 */
    bool is_vague;                   /* the pc may be in what was inlined into the innermost */
    bool lacks_bci;                  /* of the innermost */
};

/* Whether the VM has a record of exactly this pc. */
bool position_is_recorded(const struct walker *walker, const struct known_blob *blob, taddr pc);

void position_find(struct walker *walker, const struct known_blob *blob, taddr pc,
                   enum pc_kind kind, const struct exit_path *exit, struct position *position);
