// SPDX-License-Identifier: MIT
/*
 * The dynamic symbols of a loaded library, read from the target's memory. Unlike its file, they are
 * there when the library is stripped, deleted, replaced or in another mount namespace.
 */
#pragma once

#include "target/memory.h"

struct exports {
    taddr bias, symbols, strings, gnu_hash, sysv_hash;
};

/* `base` is where the library's ELF header is mapped. */
bool exports_open(struct exports *exports, struct memory *memory, taddr base);

/* The symbol's address, or 0. */
taddr exports_find(const struct exports *exports, struct memory *memory, const char *name);
