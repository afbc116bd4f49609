// SPDX-License-Identifier: MIT
/* The stacks of a dump's running threads, which only a sample can show. */
#pragma once

#include "observe/dumped.h"

/* Samples the JVM until each running thread has a stack, for at most a fraction of a second. Does
 * nothing if none lacks one. Fails if it cannot sample; the dump is then as it was. */
bool dump_sample_running(struct dump *dump, GError **error);
