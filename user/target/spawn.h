// SPDX-License-Identifier: MIT
/* A command that waits between its fork and its exec, so that it can be watched from the start. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

struct spawn {
    pid_t pid;
    const char *command;
    int socket;
};

/* The command is found on PATH. After a success, call one of the other two. */
bool spawn_hold(struct spawn *spawn, char *const *argv, GError **error);

/* Lets it run, for the caller to wait for. One that cannot is reaped. */
bool spawn_release(struct spawn *spawn, GError **error);

/* Ends and reaps it, without its having run. */
void spawn_abandon(struct spawn *spawn);

/* It stays unreaped, so that its pid stays its own. */
bool spawn_has_exited(pid_t child);
