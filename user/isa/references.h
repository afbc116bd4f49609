// SPDX-License-Identifier: MIT
/* Finding a function in a library that has no symbols, by what its code refers to. */
#pragma once

#include "target/memory.h"

/* Appends to `places` (taddr) each address in `code`, which lies at `start`, that seems to call
 * `target` or to take its address. Nothing is decoded, so a few may be chance. */
void references_find(const uint8_t *code, size_t size, taddr start, taddr target, GArray *places);

/* Where to probe a function: past a landing pad, which the kernel would have to single-step. */
taddr probe_point(struct memory *memory, taddr function);
