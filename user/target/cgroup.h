// SPDX-License-Identifier: MIT
/* A target's control groups, as far as jitctl's mounts or its own show them. */
#pragma once

#include "target/target.h"

/* The directory of its cgroup in the v1 hierarchy that has `controller`, or in the v2 hierarchy if
 * that is NULL. NULL if there is none to be seen. Free it with g_free. */
char *cgroup_directory(const struct target *target, const char *controller);

/* A file of such a directory, as file_read gives it. The target may control the directory, so
 * nothing but a regular file is opened. */
char *cgroup_read(const char *directory, const char *name);

/* Whether a directory is a cgroup's. */
bool cgroup_exists(const char *directory);

/* Whether a freezer holds it, or is about to. */
bool cgroup_frozen(const struct target *target);
