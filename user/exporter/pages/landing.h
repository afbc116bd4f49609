// SPDX-License-Identifier: MIT
/* The page at /: all JVMs, or one, with a timeline and a flame graph. */
#pragma once

#include "exporter/pages/view.h"

void landing_write(FILE *stream, struct fleet *fleet, const struct view *view);
