// SPDX-License-Identifier: MIT
#pragma once

#include "runtime/openj9/openj9.h"
#include "runtime/sites.h"

/* As runtime_describe. */
bool openj9_describe(const struct runtime *runtime, struct memory *memory, const struct body *body,
                     struct code *code);
