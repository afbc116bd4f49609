// SPDX-License-Identifier: MIT
/*
 * The instructions of a body whose VM keeps no relocations.
 *
 * Control flow is followed from the entries. Some calls are followed by data, and nothing says
 * which, so that data is decoded too. It can only add instructions beside the true ones. No edit
 * goes where two overlap.
 */
#pragma once

#include "isa/idioms.h"
#include "isa/x86_64/instruction.h"

struct line {
    struct instruction instruction;
    uint32_t offset;
    bool entered; /* control may arrive other than from the line before */
    bool guarded; /* the VM may put a jump at its start */
    bool fixed;   /* the VM may rewrite some of its bytes, or they may not be an instruction */
};

struct listing {
    const struct code *code;
    GArray *lines;     /* struct line, in address order */
    int32_t *by_start; /* for each byte, the line that starts there, or -1 */
};

/* False while the VM is rewriting the code. Release `listing` with listing_clear either way. */
bool listing_decode(struct listing *listing, const struct idioms *idioms, const struct code *code);
void listing_clear(struct listing *listing);
#define auto_listing __attribute__((cleanup(listing_clear)))

/* These give NULL where no line starts. */
const struct line *listing_next(const struct listing *listing, const struct line *line);
const struct line *listing_target(const struct listing *listing, const struct line *line);

/* Whether no path from `line` reads any of these before it writes them or calls. False if that
 * takes long to tell. */
bool listing_ignores(const struct listing *listing, const struct line *line, regset registers);
