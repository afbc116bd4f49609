// SPDX-License-Identifier: MIT
/* Call frame information, as elfutils reads it, turned into recipes. */
#pragma once

#include <elfutils/libdw.h>

#include "isa/cursor.h"

struct cfi_rule {
    struct recipe *recipe; /* the caller's to free; NULL in a thread's first frame */
    bool is_signal;        /* the caller was interrupted, and made no call */
};

/* False if no rule covers the address, or it is an expression of no common form. */
bool cfi_rule_at(Dwarf_CFI *cfi, uint64_t address, struct cfi_rule *rule);
