// SPDX-License-Identifier: MIT
/* OpenJ9: what the files of this directory share. */
#pragma once

#include "runtime/openj9/vm/layout.h"
#include "runtime/runtime.h"

struct j9_range {
    taddr start, end;
};

static inline bool j9_within(struct j9_range range, taddr address)
{
    return address >= range.start && address < range.end;
}

struct openj9 {
    struct runtime runtime;
    struct j9_layout layout;
    struct j9_blob *blob;
    taddr vm, ras;
    taddr jit; /* its configuration; 0 if the VM only interprets */
    struct j9_range vm_library, jit_library;
};

static inline const struct openj9 *openj9_of(const struct runtime *runtime)
{
    return (const struct openj9 *)runtime;
}

/* The VM's options (char *), in order. They may hold secrets. */
GPtrArray *openj9_options(const struct openj9 *vm, struct memory *memory);

/* NULL on a machine for which its code and frames are not known. */
extern const struct idioms *const openj9_idioms;

extern const struct site_ops openj9_site_ops;
extern const struct frame_ops openj9_frame_ops;
extern const struct facts_ops openj9_facts_ops;
extern const struct health_ops openj9_health_ops;
extern const struct thread_ops openj9_thread_ops;
extern const struct inspect_ops openj9_inspect_ops;
