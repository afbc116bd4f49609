// SPDX-License-Identifier: MIT
/* What site recognition takes and gives, on any ISA. Offsets count from the start of the code. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "base/address.h"

struct memory;

/* What a VM's tables say of the instruction at an offset. */
enum mark_kind {
    MARK_ENTRY = 1 << 0,     /* control may arrive from outside */
    MARK_CONSTANT = 1 << 1,  /* relocated: it loads an address. It may be skipped, but not edited */
    MARK_JAVA_CALL = 1 << 2, /* relocated: a call that keeps no register */
    MARK_RELOCATED = 1 << 3, /* otherwise relocated, as a safepoint is: never skipped or edited */
    MARK_MAY_FAULT = 1 << 4, /* the VM turns its fault into an exception: likewise */
    MARK_GUARD = 1 << 5,     /* the VM may put a jump here, for good, over whatever is there */
    MARK_NEAR_GUARD = 1 << 6, /* likewise, but a short one */
};

struct mark {
    uint32_t offset;
    enum mark_kind kind;
};

enum site_kind {
    SITE_BLOCK = 1,
    SITE_VALUE = 2,
    SITE_ANY = SITE_BLOCK | SITE_VALUE,
    /* No site, but the branch that keeps a body from asking for its own recompilation. */
    SITE_GATE = 4,
};

/* Memory that holds nothing but profile data. Code reaches it by loading `base` as a constant. */
struct profile_area {
    taddr base;
    taddr start, end;
    enum site_kind kind; /* of the sites that use it. A gate's has the VM's switch in it */
};

/* A routine of the VM's that does something other than return with the registers kept. */
struct routine {
    taddr address;
    enum {
        ROUTINE_OVERFLOW,
        ROUTINE_NO_RETURN
    } kind;
};

/* A copy of a body's instructions. */
struct code {
    taddr address;
    uint32_t size;
    uint8_t *bytes;
    uint8_t *pool; /* a copy of the constants that end where the code begins */
    uint32_t pool_size;
    GArray *marks;          /* struct mark */
    GArray *areas;          /* struct profile_area */
    struct memory *memory;  /* where its jump tables are read, unless marks name their cases */
    const GArray *routines; /* struct routine; the runtime's own */
    int32_t class_offset;   /* where an object keeps its class */
    bool has_heap_base;     /* a register always holds `heap_base` between operations */
    taddr heap_base;
};

void code_clear(struct code *code);
#define auto_code __attribute__((cleanup(code_clear)))

/* The area with this base, or NULL. */
const struct profile_area *code_area(const struct code *code, taddr base);

enum {
    MAX_BODY_SIZE = 1 << 20,
    MAX_EDIT_SIZE = 5,
    SMALLEST_PAGE = 4096
};

/* The bytes that switch one site off. They lie within one instruction and one page. */
struct edit {
    uint32_t offset;
    uint8_t size;
    uint8_t kind : 7; /* enum site_kind */
    bool yields : 1;  /* it lies on a guard: other bytes there are the VM's, and end the site */
    uint8_t original[MAX_EDIT_SIZE];
    uint8_t edited[MAX_EDIT_SIZE];
};

struct site {
    uint32_t start, end; /* its instructions, those that the edit leaves running included */
    taddr counter;       /* the word that it bumps and tests for overflow, or 0 */
    struct edit edit;
};

struct sites {
    GArray *found;       /* struct site, in address order */
    unsigned references; /* loads of a profile area's base; each starts one site, or rarely more */
    unsigned refused;    /* references that could not be proved safe to switch off */
    unsigned silenced;   /* references that something has already switched off */
};

void sites_clear(struct sites *sites);
#define auto_sites __attribute__((cleanup(sites_clear)))
