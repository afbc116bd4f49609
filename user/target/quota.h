// SPDX-License-Identifier: MIT
/* The CPU quotas of a target's cgroup and of those above it, on cgroup v1 or v2. */
#pragma once

#include "target/target.h"

enum {
    MAX_QUOTAS = 4 /* further ones, towards the root, are left out */
};

struct quota {
    double cpus;
    uint64_t periods, throttled_periods; /* so far */
    nanos throttled_time;                /* summed over the CPUs */
};

struct quotas {
    bool known;    /* false if the cgroup cannot be seen */
    bool complete; /* false if some above it cannot */
    unsigned count;
    struct quota levels[MAX_QUOTAS]; /* the innermost first */
};

/* The directory to give to quotas_read, or NULL. It reads the mount table, so keep the result
 * for a while. Free it with g_free. */
char *quota_directory(const struct target *target);

/* `directory` may be NULL. */
struct quotas quotas_read(const char *directory);
