// SPDX-License-Identifier: MIT
/* Lets code that reads a target read the test itself. */
#pragma once

#include "target/memory.h"

#include <string.h>

static bool read_own(struct memory *memory G_GNUC_UNUSED, taddr address, void *buffer, size_t size)
{
    memcpy(buffer, (const void *)address, size);
    return true;
}

static struct memory own = {.read = read_own};
