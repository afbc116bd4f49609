// SPDX-License-Identifier: MIT
/* Capstone behind a cache, since it is slow and most instructions recur. Thread-safe. */
#pragma once

#include <capstone/capstone.h>

#include "isa/analysis/instruction.h"

/* One for each ISA, which sets the first three members. It is never freed. */
struct decoder {
    cs_arch arch;
    cs_mode mode;
    struct instruction (*decode)(uint64_t bits); /* as at address 0; it must give a length */

    csh handle;
    cs_insn *decoded;
    struct cached_instruction *cache;
};

/* What `decode` makes of the bits. */
struct instruction decoder_look_up(struct decoder *decoder, uint64_t bits);

/* Only for `decode`, and valid until that returns. NULL if Capstone knows no such instruction. */
const cs_insn *decoder_ask_capstone(struct decoder *decoder, const void *bytes, size_t size);

/* The row of a table that lists the mnemonic, or NULL. Each row begins with a pointer to a string
 * that has its mnemonics, each between spaces. */
const void *decoder_find_form(const char *mnemonic, const void *rows, size_t count, size_t size);
