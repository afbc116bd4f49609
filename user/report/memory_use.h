// SPDX-License-Identifier: MIT
/* The heap's figures, for `diagnose` and `top`. */
#pragma once

#include "base/json.h"
#include "observe/memory_use.h"

json_t *memory_use_json(const struct memory_use *use);

/* A few sentences, or "" if nothing is known. Free it with g_free. */
char *memory_use_text(const struct memory_use *use);
