// SPDX-License-Identifier: MIT
#include "isa/dispatch.h"

const struct dispatch_ops *const isa_dispatch_ops = NULL;
