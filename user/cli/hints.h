// SPDX-License-Identifier: MIT
/* What someone probably meant by a command or an option that does not exist. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* `names` are the commands', up to a NULL. NULL if there is no telling. */
const char *hint_command(const char *typed, const char *const *names);

/* Words to go on from "Unknown option -f; ", or NULL. Free them with g_free. */
char *hint_option(const char *command, bool takes_pid, const GOptionEntry *options,
                  const char *typed);
