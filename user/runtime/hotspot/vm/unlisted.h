// SPDX-License-Identifier: MIT
/* JDK 27 still has MethodData's fields, but its tables no longer list them. */
#pragma once

#include "runtime/hotspot/vm/tables.h"

/* Adds them, if all are missing and they add up to the size that the VM gives for the type. */
void unlisted_add(struct tables *tables);
