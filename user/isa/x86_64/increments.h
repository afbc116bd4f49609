/* Sites in code that names its counters by their addresses. */
#pragma once

#include "isa/idioms.h"

/* As find_tallies of struct isa. Each store to the profile counts as a reference. */
bool tallies_find(const struct habits *habits, const struct code *code, enum site_kind kinds,
                  struct sites *sites);
