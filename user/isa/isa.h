// SPDX-License-Identifier: MIT
/* What the rest of jitctl asks of an instruction set. These are functions of their arguments. */
#pragma once

#include "isa/idioms.h"

struct isa {
    /* The constant that the MARK_CONSTANT instruction at `offset` loads, or 0. */
    taddr (*constant_at)(const struct code *code, uint32_t offset);

    /*
     * Finds the sites of the given kinds, in code whose marks name every constant and call, and
     * whose sites start from the base of a profile area. `code` must hold the original bytes. False
     * if the code does not decode as its marks say; all its references then count as refused.
     * Either way, release `sites` with sites_clear.
     */
    bool (*find_sites)(const struct code *code, enum site_kind kinds, struct sites *sites);

    /* Likewise, in code whose marks name only entries and bytes to leave alone, and whose sites
     * hold their counters' addresses. NULL if this ISA cannot. */
    bool (*find_increments)(const struct idioms *idioms, const struct code *code,
                            enum site_kind kinds, struct sites *sites);

    /* A processor may go on running the old instruction until its cache is flushed. */
    bool needs_flush;
    bool reads_pool;        /* its code loads addresses from the constants before it */
    bool lacks_breakpoints; /* Linux offers none of the hardware's */
};

extern const struct isa isa_x86_64, isa_aarch64, isa_s390x;

/* That of this machine, and so of its JVMs. */
#if defined(__aarch64__)
static const struct isa *const isa_host = &isa_aarch64;
#elif defined(__s390x__)
static const struct isa *const isa_host = &isa_s390x;
#else
static const struct isa *const isa_host = &isa_x86_64;
#endif
