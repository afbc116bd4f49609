// SPDX-License-Identifier: MIT
/* The container and pod of a target, found without a call to Kubernetes or a container runtime. */
#pragma once

#include "target/target.h"

/* Each is NULL if there is none, or it cannot be told. They hold only [a-z0-9.-]. */
struct container {
    char *id; /* 64 hexadecimal digits */
    char *pod, *namespace;
};

void container_find(struct container *container, const struct target *target);
void container_clear(struct container *container);

/* These take the text of /proc/PID/cgroup, and return a new string or NULL. */
char *container_id_in(const char *cgroups);
char *container_pod_uid_in(const char *cgroups);

/*
 * Opens `path` for reading as the target would see it, so that no link leads out of its root. -1
 * unless that is a regular file with contents: opening a device or reading the kernel's files can
 * have effects. The descriptor does not block.
 */
int container_open_file(const struct target *target, const char *path);

/* The same for a directory, with O_PATH. */
int container_open_directory(const struct target *target, const char *path);
