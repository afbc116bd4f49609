// SPDX-License-Identifier: MIT
/* A page's tables of JVMs. */
#pragma once

#include "exporter/pages/view.h"

/* Those that run, with their findings of the last minute. For one JVM, these are given in full. */
void jvms_write_running(FILE *stream, struct fleet *fleet, pid_t pid);

/* Those that are only in the history. */
void jvms_write_ended(FILE *stream, struct fleet *fleet, const struct view *view);
