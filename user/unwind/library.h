// SPDX-License-Identifier: MIT
/*
 * An ELF file that a target has mapped. Its contents are untrusted, and it is never mapped into
 * jitctl, where cutting it short would raise a signal. Targets share one copy. Thread-safe.
 */
#pragma once

#include "target/maps.h"
#include "unwind/cfi.h"
#include "unwind/symbols.h"

struct library;

/* The file behind an executable mapping, also if it is deleted, replaced or in another mount
 * namespace. If that cannot be opened, as for the vDSO, what the target has of it in memory. NULL
 * if it is no ELF file. `maps` are all of the target's. */
struct library *library_open(const struct target *target, struct memory *memory, const GArray *maps,
                             const struct mapping *mapping);
void library_close(struct library *library);

/* The address that the file gives to one of its offsets. */
bool library_address(struct library *library, uint64_t offset, uint64_t *address);

bool library_function(struct library *library, uint64_t address, struct function *function);
bool library_rule(struct library *library, uint64_t address, struct cfi_rule *rule);
