// SPDX-License-Identifier: MIT
/* Applies the policy to a whole table. */
#pragma once

#include "patch/change.h"
#include "tune/body_table.h"

enum {
    MAX_BATCH = 16384 /* changes */
};

struct choice {
    const struct runtime *runtime;
    const struct policy *policy;
    struct situation situation;
    const char *why_no_room; /* a clause */
    unsigned request_room;
    nanos now;
};

/*
 * The changes to make next, each with its reason. Those that have waited
 * longest go first if there are too many. Members that need nothing more are removed.
 */
GPtrArray *choose_changes(struct body_table *table, const struct choice *choice);
