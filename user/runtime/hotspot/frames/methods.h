// SPDX-License-Identifier: MIT
/* The methods that a walker has met. An entry holds until the walker's next `begin` or `doubt`. */
#pragma once

#include "runtime/hotspot/frames/walker.h"

struct known_method {
    taddr address;
    char *name, *signature, *file;
    taddr bytecodes;
    uint32_t size;
    bool is_native;

    uint64_t epoch, fingerprint;
    nanos last_used;
    nanos since;        /* earlier samples may be of another that was there before */
    GHashTable *frames; /* bci -> its interpreted frame */
    const struct frame *const *last_frame; /* of those, or NULL */
    uint32_t last_bci;
    const struct frame *compiling;
    void (*release)(void *frame);
};

GHashTable *method_table_new(void);

/* NULL if there is no Method at that address. */
struct known_method *method_at(struct walker *walker, taddr address);

enum {
    UNKNOWN_BCI = INT32_MIN /* gives a frame without a line */
};

/* A new frame, for the caller to release. */
const struct frame *method_frame(struct walker *walker, const struct known_method *method,
                                 int32_t bci, uint8_t tier, bool inlined);

/* These frames are the method's own. The first is returned as an array of one. */
const struct frame *const *method_interpreted(struct walker *walker, struct known_method *method,
                                              uint32_t bci);
const struct frame *method_compiling(struct walker *walker, struct known_method *method);
