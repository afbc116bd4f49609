// SPDX-License-Identifier: MIT
/*
 * /metrics, in Prometheus's text format. `make reference` lists the series from metrics.c.
 */
#pragma once

#include <stdio.h>

#include "exporter/fleet.h"

/* Of one JVM, or for pid 0 of all and of the exporter. Reads no JVM's memory. */
void metrics_write(FILE *stream, struct fleet *fleet, pid_t pid);
