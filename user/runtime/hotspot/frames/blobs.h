// SPDX-License-Identifier: MIT
/* The blobs that a walker has met. An entry stays allocated until the walker forgets everything. */
#pragma once

#include "runtime/hotspot/frames/walker.h"

enum blob_role {
    ROLE_BODY,
    ROLE_INTERPRETER,
    ROLE_ROUTINES,  /* several named stubs, or one whose code shows the way out */
    ROLE_ADAPTER,   /* between the calling conventions of interpreted and compiled code */
    ROLE_DISPATCH,  /* vtable and itable stubs */
    ROLE_SAFEPOINT, /* entered from a poll, whose address then stands for a return address */
    ROLE_EXCEPTION,
    ROLE_DEOPTIMISER,
};

struct known_blob {
    taddr address, name_address;
    enum blob_role role;
    char *name; /* NULL for a body */
    taddr code, code_end;
    uint32_t frame_size; /* in bytes, with the return address; 0 if it has none or does not say */
    taddr frame_complete;

    /* Of a body. */
    struct body body;
    struct scope_table scopes;
    taddr stubs; /* where the trampolines and handlers after its own code begin */
    taddr deopt_handlers[2];
    int32_t original_pc; /* the offset in its frame of the pc that a deopt handler replaced */

    uint64_t epoch;
    nanos seen;      /* for the first time */
    nanos last_used; /* to within an epoch */
    nanos since;     /* earlier samples may be of another that was there before */
    bool gone;
};

void blob_free(void *blob);

/* The blob whose code holds `pc`, or NULL. */
struct known_blob *blob_at(struct walker *walker, taddr pc);

bool blob_check(struct walker *walker, struct known_blob *blob);

static inline bool blob_is_there(struct walker *walker, struct known_blob *blob)
{
    return blob->epoch == walker->epoch ? !blob->gone : blob_check(walker, blob);
}
