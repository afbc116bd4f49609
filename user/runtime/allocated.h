// SPDX-License-Identifier: MIT
/* What a JVM's threads have allocated, by the VM's own counts. For one thread. */
#pragma once

#include "runtime/allocation.h"

struct allocated {
    /* Since the first reading. It lacks what threads allocated between their last reading and
     * their end. */
    int64_t total;
    GArray *rises;    /* struct thread_bytes since the reading before, the greatest first; no 0 */
    GHashTable *last; /* by tid; NULL before the first reading */
};

void allocated_read(struct allocated *allocated, struct allocation_reader *reader);
void allocated_clear(struct allocated *allocated);
