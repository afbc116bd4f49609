// SPDX-License-Identifier: MIT
/*
 * Finds new JVMs cheaply on a host with many processes. A process that becomes a JVM mostly does so
 * at once, so each is examined ever less often as it grows older. For one thread.
 */
#pragma once

#include "base/clock.h"

typedef GHashTable Scanner;

Scanner *scanner_new(void);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Scanner, g_hash_table_unref)

/* Those (pid_t) of the processes examined this time that look like JVMs, new or not. */
GArray *scanner_scan(Scanner *scanner);
