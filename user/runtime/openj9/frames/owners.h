// SPDX-License-Identifier: MIT
/* Which part of OpenJ9 a pc belongs to. It needs no symbols: assembly code has no unwind tables. */
#pragma once

#include "runtime/openj9/openj9.h"
#include "target/functions.h"

enum owner {
    OWNER_NATIVE = 1,
    OWNER_INTERPRETER,
    OWNER_INTERPRETER_GLUE,
    OWNER_HELPER,
    OWNER_CODE_CACHE,
};

struct j9_owners {
    const struct openj9 *vm;
    GArray *code_ranges;
    struct functions vm_functions, jit_functions;
    taddr loop_entry, loop; /* the interpreter's two functions */
    GHashTable *known;      /* a pc in either library -> enum owner */
};

/* False, with nothing to clear, if the VM's library has no unwind tables. */
bool j9_owners_init(struct j9_owners *owners, const struct openj9 *vm, struct memory *memory);
void j9_owners_clear(struct j9_owners *owners);

/* Notices code caches that the VM has added. */
void j9_owners_refresh(struct j9_owners *owners, struct memory *memory);

enum owner j9_owner_of(const struct j9_owners *owners, struct memory *memory, taddr pc);
