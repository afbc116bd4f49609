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
