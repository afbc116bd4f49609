// SPDX-License-Identifier: MIT
/* PID arguments. */
#pragma once

#include "runtime/runtime.h"

/* Opens the JVM that a process id, main class, jar, pod name or container id names. */
struct runtime *select_jvm(const char *argument, GError **error);

/* Only finds the process, which need not be a JVM or readable if it is given by its id. */
bool select_pid(const char *argument, pid_t *pid, GError **error);

/* Words that say which JVMs there are, to be freed with g_free. `pid` is 0 unless there is just
 * one. */
char *select_only(pid_t *pid);
