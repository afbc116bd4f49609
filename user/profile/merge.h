// SPDX-License-Identifier: MIT
/* Adds finished profiles up, one at a time, in any order. */
#pragma once

#include "profile/profile.h"

typedef struct merger Merger;

struct merger *merger_new(void);
void merger_free(struct merger *merger);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Merger, merger_free)

/* Takes the profile over. It fails if that measures something else than those before. CPU time and
 * bare counts go together, as counts. */
bool merger_add(struct merger *merger, struct profile *profile, GError **error);

/* The sum, which is the caller's; NULL if nothing was added. It lasts from the earliest start to
 * the latest end, or if one start is unknown, as long as all together. */
struct profile *merger_finish(struct merger *merger);
