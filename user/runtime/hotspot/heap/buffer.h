// SPDX-License-Identifier: MIT
#pragma once

#include "runtime/allocation.h"
#include "runtime/hotspot/vm/objects.h"

/* As allocation_ops.walk. Give it no cache: it reads in large pieces. */
bool buffer_walk(const struct object_layout *layout, struct memory *memory, taddr start, taddr end,
                 GArray *found);
