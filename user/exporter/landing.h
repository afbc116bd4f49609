// SPDX-License-Identifier: MIT
/* The page at /. */
#pragma once

#include <stdio.h>

#include "exporter/fleet.h"

/* Of one JVM, with its findings in full, or for pid 0 of all. */
void landing_write(FILE *stream, struct fleet *fleet, pid_t pid);
