// SPDX-License-Identifier: MIT
/* What kind of work a sample shows, and whose code asked for it. */
#pragma once

#include "runtime/health.h"
#include "unwind/observation.h"

enum work_kind {
    WORK_OWN, /* none of the rest */
    WORK_LOGGING,
    WORK_REGEX,
    WORK_FINDING_CLASS, /* or a resource or service, by a class loader */
    WORK_DEFINING_CLASS,
    WORK_REDEFINING,
    WORK_CLOSING_ARENA,
    WORK_DEBUGGER,
    WORK_LOCKING,    /* the VM's part in a monitor that threads compete for */
    WORK_TYPE_FOUND, /* a type check went through a class's interfaces, and found its own */
    WORK_TYPE_ABSENT,
    WORK_OPERATION,  /* that the VM does in a pause */
    WORK_INSPECTING, /* the heap, for a tool; the collector's threads help with it */
    WORK_PAGING,     /* the kernel reads pages back in, or looks for some to drop */
    WORK_KINDS
};

struct work {
    enum work_kind kind;
    const struct frame *own; /* the frame most worth naming; NULL on a thread of the VM */
    /* What that calls; or a mark with the two types, or the operation's function. May be NULL. */
    const struct frame *call;
    nanos time;
};

/* Sums of struct work, each its own key. They hold references to their frames. */
typedef GHashTable Works;

Works *works_new(void);
void works_merge(Works *works, Works *more);

/* WORK_OWN is left out unless `all`, since a table of it is large. */
void works_sample(Works *works, const struct observation *observation, struct health_reader *reader,
                  bool all);
