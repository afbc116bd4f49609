// SPDX-License-Identifier: MIT
#pragma once

#include "runtime/allocation.h"
#include "runtime/hotspot/hotspot.h"

/* Fills in all but the offsets in a thread. Fails with a clause. */
bool slow_path_find(const struct hotspot *vm, struct slow_path *path, GError **error);
