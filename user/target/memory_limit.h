// SPDX-License-Identifier: MIT
/* A target's resident memory, and the limit of its control group. In bytes; -1 is unknown. */
#pragma once

#include "target/target.h"

struct memory_limit {
    int64_t resident;
    bool known; /* whether there is a limit */
    /* Of its cgroup or one above, whichever has the least room; -1 if none has a limit. */
    int64_t limit;
    int level;        /* how far above its own that cgroup is */
    int64_t held;     /* by all of that cgroup, without the files' pages that the kernel can drop */
    int64_t used;     /* with them */
    int64_t refaults; /* pages that it dropped and read again; -1 if the kernel does not say */
};

/* For the next function; NULL if it cannot be seen. Free it with g_free. */
char *memory_limit_directory(const struct target *target);

struct memory_limit memory_limit_read(const struct target *target, const char *directory);
