// SPDX-License-Identifier: MIT
/* Sites in code that names its counters by their addresses. */
#pragma once

#include "isa/idioms.h"

/* As find_increments of struct isa. Each store to the profile counts as a reference. */
bool increments_find(const struct idioms *idioms, const struct code *code, enum site_kind kinds,
                     struct sites *sites);
