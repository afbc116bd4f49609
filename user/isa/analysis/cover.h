// SPDX-License-Identifier: MIT
/* The sites of code that has relocations, on any ISA. */
#pragma once

#include "isa/analysis/flow.h"

/* As find_sites in struct isa. */
bool cover_sites(const struct machine *machine, const struct code *code, enum site_kind kinds,
                 struct sites *sites);
