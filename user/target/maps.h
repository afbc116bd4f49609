// SPDX-License-Identifier: MIT
/* A target's address space. */
#pragma once

#include "target/target.h"

struct mapping {
    taddr start, end;
    uint64_t offset; /* in the file */
    uint64_t device, inode;
    bool writable, executable;
    bool deleted; /* or replaced on disk */
    char *path;   /* in the target's file system, or "[vdso]", or "" */
};

/* The mappings in address order, or NULL with errno set. The array owns the paths. */
GArray *maps_read(const struct target *target);

/* The mapping that holds the address, or NULL. */
const struct mapping *maps_find(const GArray *maps, taddr address);

/* The file behind a mapping, for reading, or -1. One that is deleted or replaced needs
 * CAP_CHECKPOINT_RESTORE. */
int maps_open(const struct target *target, const struct mapping *mapping);
