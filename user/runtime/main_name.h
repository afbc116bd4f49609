// SPDX-License-Identifier: MIT
/* A JVM's main class or jar, without the application's arguments, which may be secret. */
#pragma once

#include "target/target.h"

/* `command` is the VM's sun.java.command, perhaps cut short, or NULL. Returns a new string. */
char *main_name(const struct target *target, const char *command);
