// SPDX-License-Identifier: MIT
#include "runtime/openj9/openj9.h"

const struct idioms *const openj9_idioms = NULL;
