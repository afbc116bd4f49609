// SPDX-License-Identifier: MIT
#pragma once

#include <stdint.h>

/* An address in a target. It is no pointer, so that it cannot be dereferenced by mistake. */
typedef uint64_t taddr;
