// SPDX-License-Identifier: MIT
/* How full the code cache is, from its heaps' own accounts and without a walk. */
#pragma once

#include "runtime/health.h"
#include "runtime/hotspot/hotspot.h"

struct code_space codespace_read(const struct hotspot *vm, struct memory *memory);
