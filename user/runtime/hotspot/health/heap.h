// SPDX-License-Identifier: MIT
/* How full the Java heap is, and why it is collected. */
#pragma once

#include "runtime/health.h"
#include "runtime/hotspot/hotspot.h"

/* `perfdata` is from perfdata_index. */
struct heap heap_read(const struct hotspot *vm, struct memory *memory, GHashTable *perfdata);
