// SPDX-License-Identifier: MIT
/* The kernel's functions, as /proc/kallsyms lists them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct kallsyms;

/* It is empty if the kernel hides the addresses, and is never freed. */
struct kallsyms *kallsyms_read(void);

/* NULL if the address is in no known function. */
const char *kallsyms_name(const struct kallsyms *all, uint64_t address);

/* False only if the list can be read, and has no function of that name that other files can call.
 * That takes no privilege. */
bool kallsyms_may_export(const char *name);
