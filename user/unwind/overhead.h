// SPDX-License-Identifier: MIT
/* Tells which samples fall in counter sites. It decodes each body once. For one thread. */
#pragma once

#include "runtime/runtime.h"

typedef struct overhead Overhead;

struct overhead *overhead_new(const struct runtime *runtime);
void overhead_free(struct overhead *overhead);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Overhead, overhead_free)

enum overhead_answer {
    OVERHEAD_NO,
    OVERHEAD_YES,
    OVERHEAD_UNKNOWN, /* the body has counters, but its sites cannot be found */
};

/* Whether a sample at `pc` in `body` was spent feeding the profile. */
enum overhead_answer overhead_at(struct overhead *overhead, const struct body *body, taddr pc);
