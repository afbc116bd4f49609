// SPDX-License-Identifier: MIT
/* Where a loaded library's functions lie, by the index of its call frame information. Code that was
 * written in assembly often has none, and so lies between functions. */
#pragma once

#include "target/memory.h"

struct functions {
    taddr index; /* its entries count from here */
    uint32_t count;
};

/* `base` is where the library's ELF header is mapped. */
bool functions_open(struct functions *functions, struct memory *memory, taddr base);

struct function {
    taddr start;
    uint32_t size;
};

/* The function that holds `pc`; all zero if none does. */
struct function functions_find(const struct functions *functions, struct memory *memory, taddr pc);
